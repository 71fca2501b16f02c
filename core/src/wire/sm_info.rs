//! What a subnet manager says about itself.

use super::{Guid, Key};

code! {
    /// A subnet manager's role.
    pub struct SmState(u8) {
        NOT_ACTIVE = 0, "not active";
        DISCOVERING = 1, "discovering";
        STANDBY = 2, "standby";
        MASTER = 3, "master";
    }
}

layout! {
    /// The subnet manager behind a port that shows `IsSM`.
    pub struct SmInfo[64] as "SMInfo" = SM_INFO {
        /// The GUID of its port.
        guid, set_guid: Guid = 0, 64, "GUID";
        sm_key, set_sm_key: Key = 64, 64, "SM_Key";
        /// Rises while the manager works.
        activity_count, set_activity_count: u32 = 128, 32, "ActCount";
        priority, set_priority: u8 = 160, 4, "Priority";
        state, set_state: SmState = 164, 4, "SMState";
    }
}
