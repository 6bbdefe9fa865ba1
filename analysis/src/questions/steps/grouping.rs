//! Groups steps into phases by what they run.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::launches::Launch;
use super::{PhaseInfo, Step};
use crate::ids::*;
use crate::model::records::Records;
use crate::model::vocabulary::{Purpose, Stage};
use crate::time::{add, median, total};

/// A step is compared with the first step of each kind, so their number is bounded. Further kinds join the nearest.
const MOST_KINDS: usize = 8;
/// Two steps are of a kind if each spends this share of its time in kernels that the other runs too.
const LEAST_LIKENESS: f64 = 0.6;
/// A step whose kernels take this many times as long as is usual for its kind does other work with them.
const HEAVY: i64 = 4;
/// The name of a phase of which nothing more is known.
const LOOP: &str = "loop";

/// What a step is taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Named(Stage),
    /// Like no other step of a long run.
    OneOff,
    Unnamed {
        kind: usize,
        is_heavy: bool,
    },
}

/// The time of each compute kernel of a step.
#[derive(Clone, Default)]
struct Profile {
    by_name: FxHashMap<NameId, i64>,
    total_ns: i64,
}

/// The share of the time of `own` that is in kernels which `other` runs too.
fn share_in(own: &Profile, other: &Profile) -> f64 {
    let (mine, theirs) = (&own.by_name, &other.by_name);
    let (few, many) = if mine.len() <= theirs.len() { (mine, theirs) } else { (theirs, mine) };
    let common = total(few.keys().filter(|name| many.contains_key(name)).map(|name| mine[name]));
    (common as f64 + 1.0) / (own.total_ns as f64 + 1.0)
}

/// What one step ran.
struct Content {
    kind: usize,
    compute_ns: i64,
    by_kernels: Option<Stage>,
}

/// The content of each step, and the profile of the first step of each kind.
fn contents(steps: &[Step], launches: &[Launch], records: &Records) -> (Vec<Content>, Vec<Profile>) {
    let (mut kinds, mut stages) = (Vec::<Profile>::new(), FxHashMap::default());
    let mut profile = Profile::default();
    let content = |step: &Step| {
        profile.by_name.clear();
        profile.by_name.shrink_to(step.launches().len());
        // How long a collective takes depends on the other ranks.
        let work = launches[step.launches()].iter().map(|&(_, id)| &records.work[id]);
        for work in work.filter(|work| records.purpose(work) == Purpose::Compute) {
            add(profile.by_name.entry(work.name).or_default(), work.span().duration());
        }
        profile.total_ns = total(profile.by_name.values().copied());
        let likeness = kinds.iter().map(|kind| share_in(&profile, kind).min(share_in(kind, &profile)));
        let kind = match likeness.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((kind, likeness)) if likeness >= LEAST_LIKENESS || kinds.len() == MOST_KINDS => kind,
            _ => {
                kinds.push(profile.clone());
                kinds.len() - 1
            }
        };
        let mut runs = |stage| {
            profile.by_name.keys().any(|&name| {
                *stages.entry(name).or_insert_with(|| Stage::of_kernel(&records.names[name])) == Some(stage)
            })
        };
        let by_kernels = [Stage::Prefill, Stage::Decode].into_iter().find(|&stage| runs(stage));
        Content { kind, compute_ns: profile.total_ns, by_kernels }
    };
    (steps.iter().map(content).collect(), kinds)
}

/// Sets the phase of each step, and returns the phases in the order of their first steps.
pub fn into_phases(steps: &mut [Step], launches: &[Launch], records: &Records) -> Vec<PhaseInfo> {
    let (contents, kinds) = contents(steps, launches, records);
    let mut classes = classify(steps, &contents, kinds.len());
    settle_rare_classes(&mut classes, &contents, &kinds);
    let mut distinct = in_order_of_appearance(&classes);
    distinct.retain(|&class| class != Class::Named(Stage::Prefill) && class != Class::Named(Stage::WarmUp));
    distinct.into_iter().for_each(|class| mark_slow_start(class, &mut classes, steps));

    let distinct = in_order_of_appearance(&classes);
    for (step, class) in steps.iter_mut().zip(&classes) {
        step.phase = distinct.iter().position(|known| known == class).unwrap_or(0);
    }
    let unnamed = distinct.iter().filter(|class| matches!(class, Class::Unnamed { .. })).count();
    let mut number = 0;
    let describe = |class: Class| {
        let name: Arc<str> = match class {
            Class::Named(stage) => stage.as_str().into(),
            Class::OneOff => "one-off".into(),
            Class::Unnamed { .. } if unnamed == 1 => LOOP.into(),
            Class::Unnamed { .. } => {
                number += 1;
                format!("{LOOP}-{number}").into()
            }
        };
        PhaseInfo { name, is_steady: !matches!(class, Class::Named(Stage::WarmUp) | Class::OneOff) }
    };
    distinct.into_iter().map(describe).collect()
}

fn in_order_of_appearance(classes: &[Class]) -> Vec<Class> {
    let mut distinct = Vec::new();
    for class in classes {
        if !distinct.contains(class) {
            distinct.push(*class);
        }
    }
    distinct
}

fn classify(steps: &[Step], contents: &[Content], kinds: usize) -> Vec<Class> {
    let usual = |is_wanted: &dyn Fn(&Content) -> bool| {
        median(&mut contents.iter().filter(|it| is_wanted(it)).map(|it| it.compute_ns).collect::<Vec<_>>())
    };
    let of_kind: Vec<i64> = (0..kinds).map(|kind| usual(&|it| it.kind == kind).unwrap_or(0)).collect();
    let of_decode = usual(&|it| it.by_kernels == Some(Stage::Decode));
    let class = |(step, content): (&Step, &Content)| {
        let exceeds = |usual: i64, times: i64| usual > 0 && content.compute_ns / times >= usual;
        let by_kernels = of_decode.and_then(|decode| match content.by_kernels {
            None => exceeds(decode, 2).then_some(Stage::Prefill),
            known => known,
        });
        let unnamed = Class::Unnamed { kind: content.kind, is_heavy: exceeds(of_kind[content.kind], HEAVY) };
        step.stage.or(by_kernels).map_or(unnamed, Class::Named)
    };
    steps.iter().zip(contents).map(class).collect()
}

/// Steps before the commonest class that only add to its kernels are warm-up, and so is a lone one.
/// Later on, a heavy step or two are outliers of their kind, and a lone step of another kind is a one-off.
fn settle_rare_classes(classes: &mut [Class], contents: &[Content], kinds: &[Profile]) {
    let distinct = in_order_of_appearance(classes);
    let count = |class: Class| classes.iter().filter(|&&other| other == class).count();
    let counts: Vec<usize> = distinct.iter().map(|&class| count(class)).collect();
    let Some((&main, &most)) = distinct.iter().zip(&counts).rev().max_by_key(|&(_, count)| count) else {
        return;
    };
    let first = classes.iter().position(|&class| class == main).unwrap_or(0);
    for (&class, &count) in distinct.iter().zip(&counts) {
        let Class::Unnamed { kind, is_heavy } = class else { continue };
        let only_leads = 2 * count <= most && !classes[first..].contains(&class);
        let settled = match () {
            _ if only_leads
                && (count == 1 || share_in(&kinds[contents[first].kind], &kinds[kind]) >= 0.9) =>
            {
                Class::Named(Stage::WarmUp)
            }
            _ if is_heavy && count < 3 => Class::Unnamed { kind, is_heavy: false },
            _ if count == 1 && most >= 8 => Class::OneOff,
            _ => continue,
        };
        classes.iter_mut().filter(|other| **other == class).for_each(|other| *other = settled);
    }
}

/// The first steps of a class are warm-up for as long as they are clearly slower than the rest, up to a third.
fn mark_slow_start(class: Class, classes: &mut [Class], steps: &[Step]) {
    let places: Vec<usize> = (0..classes.len()).filter(|&place| classes[place] == class).collect();
    let (early, later) = places.split_at(places.len() / 3);
    let time = |&place: &usize| steps[place].tile().duration();
    let mut times: Vec<i64> = later.iter().map(time).collect();
    let Some(usual) = median(&mut times) else { return };
    let high = times.len() * 9 / 10;
    let high = *times.select_nth_unstable(high).1;
    let limit = total([usual, usual / 2]).max(total([high, high / 5]));
    early
        .iter()
        .take_while(|place| time(place) > limit)
        .for_each(|&place| classes[place] = Class::Named(Stage::WarmUp));
}
