//! Reading the service levels of paths, and the lanes that switches map them to.

use futures_util::{StreamExt, TryStreamExt, stream};
use madcap_core::wire::administration::Query;
use madcap_core::wire::{Block, PKey, PathRecord, PortNumber, Status};
use madcap_formats::capture::Addition;
use madcap_model::{
    AnyLid, Cause, Gap, Passage, PortId, Reading, Reason, ServiceLevels, Technology, WantedLevels,
};

use super::{NODES_AT_ONCE, Survey};

/// For fewer paths from one port, single requests cost the administrator less than its table of all.
const WORTH_A_TABLE: usize = 8;

impl Survey<'_> {
    pub(super) async fn read_service_levels(&self, wanted: &WantedLevels) {
        if self.session.may_ask(Addition::Partitions).is_ok()
            && self.session.technology() == Technology::InfiniBand
        {
            let levels = self.service_levels(wanted).await;
            self.snapshot.borrow_mut().service_levels = levels;
        }
    }

    async fn service_levels(&self, wanted: &WantedLevels) -> Reading<ServiceLevels> {
        let (mut levels, paths) = (ServiceLevels::default(), Vec::from_iter(&wanted.paths));
        let administrator = self.administrator();
        for paths in paths.chunk_by(|a, b| a[0] == b[0]) {
            let from =
                Query::all().with(|it: &mut PathRecord| it.set_source_lid(paths[0][0].clamped()));
            let mut records = Vec::new();
            if paths.len() >= WORTH_A_TABLE && administrator.has_tables() {
                records = administrator.table(from).await?;
            }
            levels.paths.extend(records.iter().rev().map(|it| {
                ([paths[0][0], AnyLid::from(it.destination_lid())], Some(it.service_level()))
            }));
            // A table has only some of the paths to a port with several LIDs.
            for &&path in paths {
                if levels.paths.contains_key(&path) {
                    continue;
                }
                let one = from.with(|it| it.set_destination_lid(path[1].clamped()));
                let level = match administrator.get(one).await {
                    Err(gap) if is_without_path(gap) => None,
                    record => Some(record?.service_level()),
                };
                levels.paths.insert(path, level);
            }
        }
        // It also gives none between ports that it hides from us, and those may well talk.
        let sees_all = || {
            let snapshot = self.snapshot();
            let own = snapshot.local.and_then(|at| snapshot.port(at));
            own.is_some_and(|port| port.p_keys().any(|key| key == PKey::DEFAULT_FULL))
        };
        if wanted.paths.iter().any(|path| levels.paths[path].is_none()) && !sees_all() {
            return Err(Reason::NoRecord.into());
        }
        let table = async |&passage: &Passage| {
            let Passage { switch, input, output } = passage;
            let sma = self.sma(PortId { guid: switch, port: PortNumber::MANAGEMENT });
            Ok::<_, Gap>((passage, sma.block(Block::SlToVl { input, output }).await?))
        };
        let tables = stream::iter(&wanted.passages).map(table).buffer_unordered(NODES_AT_ONCE);
        levels.lanes = tables.try_collect().await?;
        Ok(levels)
    }
}

fn is_without_path(gap: Gap) -> bool {
    gap.cause() == Some(Cause::Status { status: Status::SA_NO_RECORDS.0 })
}
