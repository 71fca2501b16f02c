//! Reading every field of PortInfo.

use std::fs::File;
use std::hint::black_box;
use std::time::Instant;

use madcap_core::wire::{Layout, PortInfo};
use madcap_tests::{Scratch, compile};
use zerocopy::IntoBytes;

use crate::RUNS;

const ROUNDS: u32 = 20_000_000;

#[inline(never)]
fn read_all(info: &PortInfo, values: &mut [u64; PortInfo::FIELDS.len()]) {
    *values = [
        info.m_key().0,
        info.gid_prefix(),
        info.lid().0.into(),
        info.master_sm_lid().0.into(),
        info.capability_mask().0.into(),
        info.diag_code().into(),
        info.m_key_lease_period().into(),
        info.local_port().0.into(),
        info.width_enabled().0.into(),
        info.width_supported().0.into(),
        info.width_active().0.into(),
        info.speed_supported().0.into(),
        info.state().0.into(),
        info.physical_state().0.into(),
        info.link_down_default_state().0.into(),
        info.m_key_protect_bits().into(),
        info.lmc().into(),
        info.speed_active().0.into(),
        info.speed_enabled().0.into(),
        info.neighbor_mtu().0.into(),
        info.master_sm_sl().into(),
        info.vl_cap().0.into(),
        info.init_type().into(),
        info.vl_high_limit().into(),
        info.vl_arbitration_high_cap().into(),
        info.vl_arbitration_low_cap().into(),
        info.init_type_reply().into(),
        info.mtu_cap().0.into(),
        info.vl_stall_count().into(),
        info.hoq_life().into(),
        info.operational_vls().0.into(),
        info.partition_enforcement_inbound().into(),
        info.partition_enforcement_outbound().into(),
        info.filter_raw_inbound().into(),
        info.filter_raw_outbound().into(),
        info.m_key_violations().into(),
        info.p_key_violations().into(),
        info.q_key_violations().into(),
        info.guid_cap().into(),
        info.client_reregister().into(),
        info.multicast_p_key_trap_suppression().into(),
        info.subnet_timeout().into(),
        info.response_time_value().into(),
        info.local_phy_errors().into(),
        info.overrun_errors().into(),
        info.max_credit_hint().into(),
        info.speed_ext2_active().0.into(),
        info.speed_ext2_supported().0.into(),
        info.speed_ext2_enabled().0.into(),
        info.link_round_trip_latency().into(),
        info.capability_mask2().0.into(),
        info.speed_ext_active().0.into(),
        info.speed_ext_supported().0.into(),
        info.speed_ext_enabled().0.into(),
    ];
}

pub fn port_info() {
    let (scratch, mut info) = (Scratch::default(), PortInfo::default());
    fastrand::Rng::with_seed(1).fill(info.as_mut_bytes());
    let input = scratch.write("info", info.as_bytes());
    let peer = compile(&scratch, include_str!("../../c/port_info.c"), "-O2 -libmad");
    let (mut ours, mut theirs, mut values, mut count) = (Vec::new(), Vec::new(), [0; _], 0);
    for _ in 0..RUNS {
        let started = Instant::now();
        (0..ROUNDS).for_each(|_| read_all(black_box(&info), black_box(&mut values)));
        ours.push(started.elapsed().as_secs_f64() * 1e9 / f64::from(ROUNDS));

        let printed =
            scratch.command(&peer).stdin(File::open(&input).unwrap()).output().unwrap().stdout;
        let printed = String::from_utf8(printed).unwrap();
        let (time, found) = printed.split_once('\n').expect("a time");
        theirs.push(time.parse::<f64>().unwrap());
        let mut left = values.to_vec();
        for value in found.lines() {
            left.remove(
                left.iter().position(|it| it.to_string() == value).expect("the same values"),
            );
        }
        count = found.lines().count();
    }
    let [ours, theirs] = [ours, theirs].map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[RUNS / 2]
    });
    println!(
        "  madcap    {ours:.1} ns, {} fields\n  libibmad  {theirs:.1} ns, {count} fields\n  {:.1} times as fast",
        values.len(),
        theirs / ours
    );
}
