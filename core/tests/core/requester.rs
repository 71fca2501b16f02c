use std::time::Duration;

use madcap_core::requester::{Address, Config, Error, Requester};
use madcap_core::wire::*;

type Subject = Requester<Mad, 80>;

const START: Duration = Duration::ZERO;
const TIMEOUT: Duration = Duration::from_millis(200);

fn request(class: Class, lid: u16) -> (Address, Mad) {
    (Address::new(class, Lid(lid)), Mad::request(class, Method::GET, AttributeId(0x12), 0))
}

fn with_one(class: Class) -> Subject {
    let mut requester = Subject::new(Config::default());
    let (address, mad) = request(class, 1);
    requester.submit(address, mad).unwrap();
    requester
}

fn transmit(requester: &mut Subject, now: Duration) -> Vec<Mad> {
    std::iter::from_fn(|| requester.poll_transmit(now).map(|it| it.1.clone())).collect()
}

fn answered(request: &Mad, status: Status) -> Mad {
    let mut reply = request.clone();
    reply.header.answer(status);
    reply
}

/// Submits SMPs to different LIDs until no more fit, and sends them.
fn fill(requester: &mut Subject, now: Duration) -> Vec<Mad> {
    for (address, mad) in (1..100).map(|lid| request(Class::SUBNET, lid)) {
        let _ = requester.submit(address, mad);
    }
    transmit(requester, now)
}

#[test]
fn silence_takes_four_attempts_with_fresh_ids() {
    let mut requester = with_one(Class::SUBNET);
    let (mut now, mut ids) = (START, Vec::new());
    let completion = loop {
        ids.extend(transmit(&mut requester, now).iter().map(|mad| mad.header.transaction_id()));
        assert!(requester.poll_expired(now + TIMEOUT / 2).is_none());
        now = requester.next_deadline().unwrap();
        if let Some(completion) = requester.poll_expired(now) {
            break completion;
        }
    };
    assert_eq!((completion.result, now, ids), (Err(Error::Timeout), 4 * TIMEOUT, vec![1, 2, 3, 4]));
    assert_eq!(requester.next_deadline(), None);
}

#[test]
fn only_a_reply_that_fits_counts() {
    let mut requester = with_one(Class::SUBNET);
    transmit(&mut requester, START);
    requester.poll_expired(TIMEOUT);
    let asked = transmit(&mut requester, TIMEOUT).remove(0);
    let mut good = answered(&asked, Status::OK);
    let changed = |change: fn(&mut Header)| {
        let mut reply = good.clone();
        change(&mut reply.header);
        reply
    };
    let others = [
        changed(|header| header.set_transaction_id(77)),
        asked,
        changed(|header| header.set_modifier(1)),
        changed(|header| header.set_attribute_id(AttributeId(0x11))),
        changed(|header| header.set_class(Class::PERFORMANCE)),
    ];
    for reply in others.iter().map(Mad::as_ref).chain([&good.as_ref()[..255]]) {
        assert!(requester.handle_reply(TIMEOUT, reply).is_none());
    }
    assert_eq!(requester.stats().ignored, 6);

    // The kernel writes its own number into the upper half of the id.
    good.header.set_transaction_id(good.header.transaction_id() | 0x55 << 32);
    let completion = requester.handle_reply(TIMEOUT, good.as_ref()).unwrap();
    assert_eq!((completion.result, completion.timeouts), (Ok(()), 1));
    assert!(requester.handle_reply(TIMEOUT, good.as_ref()).is_none());
}

#[test]
fn a_reply_to_any_attempt_counts_until_the_agent_s_time_is_up() {
    let patience = Duration::from_secs(2);
    for answered_attempt in 0..4 {
        let mut requester = Subject::new(Config::default());
        let (address, mad) = request(Class::SUBNET, 1);
        requester.submit_with_patience(address, mad, patience).unwrap();
        let mut attempts = Vec::new();
        for attempt in 0..4 {
            assert!(requester.poll_expired(attempt * TIMEOUT).is_none());
            attempts.extend(transmit(&mut requester, attempt * TIMEOUT));
        }
        assert_eq!(requester.next_deadline(), Some(patience));
        let reply = answered(&attempts[answered_attempt], Status::OK);
        let completion = requester.handle_reply(patience, reply.as_ref()).unwrap();
        assert_eq!((completion.result, completion.timeouts), (Ok(()), answered_attempt as u8));
    }
}

#[test]
fn a_request_that_is_submitted_once_is_not_repeated() {
    let mut requester = Subject::new(Config::default());
    let (address, mad) = request(Class::SUBNET, 1);
    requester.submit_once(address, mad).unwrap();
    assert_eq!(transmit(&mut requester, Duration::ZERO).len(), 1);
    assert_eq!(requester.poll_expired(TIMEOUT).unwrap().result, Err(Error::Timeout));
}

#[test]
fn only_a_loss_that_a_retry_mends_keeps_the_window_down() {
    let grown = |requester: &mut Subject, now| {
        let rounds = (0..20).map(|_| {
            let sent = fill(requester, now);
            for mad in &sent {
                requester.handle_reply(now, answered(mad, Status::OK).as_ref()).unwrap();
            }
            sent.len()
        });
        rounds.last().unwrap()
    };
    for (was_only_slow, size) in [(true, 16), (false, 8)] {
        let mut requester = Subject::new(Config::default());
        assert_eq!(grown(&mut requester, START), 16);
        let mut sent = fill(&mut requester, START);
        let first_attempt = sent.pop().unwrap();
        for mad in sent {
            requester.handle_reply(START, answered(&mad, Status::OK).as_ref()).unwrap();
        }
        assert!(requester.poll_expired(TIMEOUT).is_none());
        let retry = transmit(&mut requester, TIMEOUT).remove(0);
        let reply = answered(if was_only_slow { &first_attempt } else { &retry }, Status::OK);
        requester.handle_reply(TIMEOUT, reply.as_ref()).unwrap();
        assert_eq!(grown(&mut requester, TIMEOUT), size);
    }
}

#[test]
fn a_busy_agent_gets_longer_pauses_and_then_an_error() {
    let mut requester = with_one(Class::PERFORMANCE);
    let (mut now, mut times) = (START, Vec::new());
    let result = loop {
        times.push(now.as_millis());
        let busy = answered(&transmit(&mut requester, now)[0], Status::BUSY);
        if let Some(completion) = requester.handle_reply(now, busy.as_ref()) {
            break completion.result;
        }
        assert!(transmit(&mut requester, now).is_empty());
        now = requester.next_deadline().unwrap();
    };
    assert_eq!((result, times), (Err(Error::Busy), vec![0, 50, 150, 300]));
}

#[test]
fn a_chain_of_redirects_is_bounded() {
    let follow = |lid: u16| {
        let mut requester = with_one(Class::PERFORMANCE);
        let mut queue_pairs = Vec::new();
        loop {
            let (address, mad) = requester.poll_transmit(START).unwrap();
            queue_pairs.push(address.queue_pair);
            let mut onward = ClassPortInfo::default();
            onward.set_redirect_lid(Lid(lid));
            onward.set_redirect_queue_pair(address.queue_pair + 1);
            let mut reply = answered(mad, Status::REDIRECT);
            reply.set_data(&onward);
            if let Some(completion) = requester.handle_reply(START, reply.as_ref()) {
                return (completion.result, queue_pairs);
            }
        }
    };
    assert_eq!(follow(9), (Err(Error::RedirectLoop), vec![1, 2, 3, 4, 5]));
    assert_eq!(follow(0), (Err(Error::RedirectByGid), vec![1]));
}

#[test]
fn the_smp_window_grows_from_2_to_16_and_halves_once_for_a_burst_of_loss() {
    let mut requester = Subject::new(Config::default());
    let mut sizes = Vec::new();
    for _ in 0..17 {
        let sent = fill(&mut requester, START);
        sizes.push(sent.len());
        for mad in sent {
            requester.handle_reply(START, answered(&mad, Status::OK).as_ref()).unwrap();
        }
    }
    assert_eq!(sizes, (2..=16).chain([16, 16]).collect::<Vec<_>>());
    assert_eq!(fill(&mut requester, START).len(), 16);
    assert!(requester.poll_expired(TIMEOUT).is_none());
    assert_eq!(transmit(&mut requester, TIMEOUT).len(), 8);
}

#[test]
fn one_destination_gets_only_a_part_of_the_window() {
    let mut requester = Subject::new(Config::default());
    let mut submit = |lid| {
        let (address, mad) = request(Class::PERFORMANCE, lid);
        requester.submit(address, mad).is_ok()
    };
    assert_eq!([1, 1, 1, 1, 1, 2].map(&mut submit), [true, true, true, true, false, true]);
}
