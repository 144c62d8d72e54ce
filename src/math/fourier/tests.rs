use std::f64::consts::TAU;

use super::*;
use crate::isa::Isa;

fn noise(rng: &mut fastrand::Rng, length: usize) -> Vec<f64> {
    (0..length).map(|_| rng.f64() * 2.0 - 0.5).collect()
}

fn plain(plan: &Fourier, weights: &[f64]) -> FourierBuffer {
    FourierBuffer::new(Isa::available()[0], plan, weights)
}

#[test]
fn the_powers_are_those_of_the_sum_that_defines_them() {
    let mut rng = fastrand::Rng::with_seed(1);
    for length in (2..=10).map(|bits| 1 << bits) {
        let (values, weights) = (noise(&mut rng, length), noise(&mut rng, length));
        let (plan, mean) = (Fourier::new(length), shifted_mean(Isa::best(), &values));
        let (mut sums, mut powers) = (vec![0.0; length / 2 + 1], vec![0.0; length / 2 + 1]);
        plan.add_powers(&mut plain(&plan, &weights), (&values, mean, &weights), &mut sums);
        powers.iter_mut().zip(plan.sorted(&sums)).for_each(|(power, sorted)| *power = sorted);
        let average = values.iter().sum::<f64>() / length as f64;
        for (bin, found) in powers.into_iter().enumerate() {
            let part = |wave: fn(f64) -> f64| {
                let angle = |at: usize| TAU * (at * bin % length) as f64 / length as f64;
                (0..length)
                    .map(|at| (values[at] - average) * weights[at] * wave(angle(at)))
                    .sum::<f64>()
            };
            let expected = part(f64::cos).powi(2) + part(f64::sin).powi(2);
            assert!((found - expected).abs() < 1e-13 * length as f64, "bin {bin} of {length}");
        }
    }
}

#[test]
fn vectors_give_the_bits_of_the_plain_transform() {
    let mut rng = fastrand::Rng::with_seed(2);
    for (isa, bits) in
        Isa::for_tests().into_iter().flat_map(|isa| (2..=13).map(move |bits| (isa, bits)))
    {
        let (plan, weights) = (Fourier::new(1 << bits), noise(&mut rng, 1 << bits));
        let mut buffer = FourierBuffer::new(isa, &plan, &weights);
        let (mut found, mut expected) =
            (vec![0.0; plan.points() + 1], vec![0.0; plan.points() + 1]);
        for _ in 0..2 {
            let values = noise(&mut rng, 1 << bits);
            let segment = (&values[..], shifted_mean(isa, &values), &weights[..]);
            plan.add_powers(&mut buffer, segment, &mut found);
            plan.add_powers(&mut plain(&plan, &weights), segment, &mut expected);
        }
        assert!(found == expected, "{isa:?}, 2^{bits}");
    }
}
