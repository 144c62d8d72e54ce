//! Holds tiles and threads to the bits of one partial at a time.

use super::*;
use crate::data::ScalarType;
use crate::math::awkward_values;
use crate::reduce::{Measure, PlacedPartials, Statistic, for_each_tile};

/// The sign of a NaN is arbitrary.
fn bits(list: &PartialList) -> Vec<Option<u64>> {
    let known = |word| (!f64::from_bits(word).is_nan()).then_some(word);
    list.words().into_iter().map(known).collect()
}

fn random_values(rng: &mut fastrand::Rng, count: usize) -> Vec<f64> {
    let pool = match rng.usize(..3) {
        0 => awkward_values(rng, 500),
        1 => vec![0.0, -0.0, 1.0, f64::NAN],
        _ => (0..500).map(|_| rng.f64() - 0.5).chain([f64::NAN; 20]).collect(),
    };
    (0..count).map(|_| pool[rng.usize(..pool.len())]).collect()
}

fn random_needs(rng: &mut fastrand::Rng) -> Needs {
    Needs { spread: rng.bool(), shape: rng.bool(), ends: rng.bool(), ..Needs::default() }
}

#[test]
fn series_side_by_side_get_the_bits_that_they_get_alone() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..90 {
        let (rows, series) = (rng.usize(1..[3, 10, 70][round % 3]), rng.usize(1..150));
        let (values, needs) = (random_values(&mut rng, rows * series), random_needs(&mut rng));
        for isa in Isa::for_tests() {
            let mut alone = PartialList::new(needs);
            alone.grow(round % 2 * (PARTIALS_A_PAGE - 40));
            let (mut together, mut by_tiles) = (alone.clone(), alone.clone());
            for_each_tile(&values, rows, |tile, count| by_tiles.push_tile(isa, needs, tile, count));
            values.chunks(rows).for_each(|series| alone.push(&Partial::of(isa, needs, series)));
            together.push_short_series(isa, needs, &values, rows);
            let mut one_by_one = PartialList::new(needs);
            together.iter().for_each(|partial| one_by_one.push(&partial));
            assert_eq!(bits(&together), bits(&alone), "round {round}");
            assert_eq!(bits(&by_tiles), bits(&alone), "round {round}");
            assert_eq!(bits(&one_by_one), bits(&alone), "round {round}");
        }
    }
}

/// Series of a value or a few, in tiles or in pages.
fn random_list(rng: &mut fastrand::Rng, needs: Needs, len: usize) -> PartialList {
    let (rows, mut list) = (rng.usize(1..4), PartialList::new(needs));
    list.push_short_series(Isa::best(), needs, &random_values(rng, rows * len), rows);
    if rng.usize(..4) == 0 {
        list.pages();
    }
    list
}

#[test]
fn whole_lists_merge_with_the_bits_of_single_merges() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..40 {
        let (len, needs) = (rng.usize(1..150), random_needs(&mut rng));
        let blocks = [(); 4].map(|()| random_list(&mut rng, needs, len));
        let mut single = PartialList::new(needs);
        single.grow(len);
        for (index, next) in blocks.iter().flat_map(|block| block.iter().enumerate()) {
            single.update(index, |ours| ours.merge(&next));
        }
        for isa in Isa::for_tests() {
            let mut merged = PartialList::new(needs);
            blocks.iter().for_each(|block| merged.merge_each(isa, block.clone()));
            assert_eq!(bits(&merged), bits(&single), "round {round}");
        }
    }
}

#[test]
fn merges_by_tiles_and_threads_give_the_bits_of_single_merges() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..40 {
        // One round has enough work for several threads.
        let (len, count) = if round == 0 { (3000, 40) } else { (rng.usize(1..600), 6) };
        let needs = random_needs(&mut rng);
        let mut single = PartialList::new(needs);
        single.grow(len);
        let (empty, mut files) = (single.clone(), Vec::<(_, Vec<_>)>::new());
        for _ in 0..count {
            let mut places: Vec<_> = (0..len).map(|_| rng.usize(..len)).collect();
            match (rng.usize(..5), files.last()) {
                (0, _) => {}
                (1, _) => places.sort_unstable(),
                (2 | 3, Some((_, last))) => places.clone_from(last),
                _ => places = (rng.usize(..=len / 2)..rng.usize(len / 2 + 1..=len)).collect(),
            }
            let next = random_list(&mut rng, needs, places.len());
            for (&place, next) in places.iter().zip(next.iter()) {
                single.update(place, |ours| ours.merge(&next));
            }
            files.push((next, places));
        }
        for isa in Isa::for_tests() {
            let mut tiled = empty.clone();
            for (next, places) in files.clone() {
                tiled.merge_into(isa, places.into_iter(), next);
            }
            assert_eq!(bits(&tiled), bits(&single), "round {round}");
        }
        let placed = files.into_iter().map(|(next, places)| PlacedPartials::new(next, places));
        let mut shared = empty;
        PlacedPartials::merge_all(&Vec::from_iter(placed), &mut shared, 3).unwrap();
        assert_eq!(bits(&shared), bits(&single), "round {round}");
    }
}

#[test]
fn every_statistic_has_the_bits_that_a_whole_partial_gives() {
    let mut rng = fastrand::Rng::with_seed(1);
    for statistic in Statistic::named() {
        let Measure::Merged(merged) = statistic.measure else { continue };
        let needs = Needs::of([statistic.measure]);
        let (mut list, mut whole) = (PartialList::new(needs), Partial::default());
        list.grow(PARTIALS_A_PAGE + 2);
        for _ in 0..5 {
            let [values, axis] = [(); 2].map(|()| [(); 9].map(|()| rng.f64()));
            let next = Partial::against(Isa::best(), needs, &values, &axis, ScalarType::Number);
            let mut one = PartialList::new(needs);
            one.push(&next);
            list.merge_into(Isa::best(), [PARTIALS_A_PAGE + 1].into_iter(), one);
            whole.merge(&next);
        }
        let list = PartialList::from_words(list.stride(), &list.words()).unwrap();
        let found = merged.of(&list.get(PARTIALS_A_PAGE + 1));
        assert_eq!(found.to_bits(), merged.of(&whole).to_bits(), "{}", statistic.name);
    }
}
