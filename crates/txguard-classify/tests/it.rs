//! The learners and metrics, against brute force and reference values.
#![allow(clippy::unwrap_used)]

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use rand::{RngExt, SeedableRng};
use txguard_classify::{metrics::*, *};

/// Three overlapping clouds, in columns of very different scales.
fn clouds(seed: u64, rows: usize) -> Dataset {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let mut data = Dataset::new(["x", "y", "noise", "constant"]);
    for row in 0..rows {
        let mut near = |centre: f32| centre + rng.random_range(-0.55..0.55);
        let (x, y) = [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0)][row % 3];
        data.push(&[near(x) * 1e4, near(y), near(0.0), 7.0], row % 3, 1.0).unwrap();
    }
    data
}

fn supervised() -> Vec<Algorithm> {
    vec![
        Algorithm::Boosting(Boosting::default()),
        Algorithm::DecisionTree(DecisionTree::default()),
        Algorithm::RandomForest(RandomForest { trees: 20, ..Default::default() }),
        Algorithm::NearestNeighbours(NearestNeighbours::default()),
        #[cfg(feature = "mlp")]
        Algorithm::Perceptron(Perceptron { epochs: 60, learning_rate: 0.01, ..Default::default() }),
    ]
}

#[test]
fn every_learner_separates_three_classes_and_survives_saving() {
    let (train, test) = (clouds(1, 450), clouds(2, 300));
    for learner in supervised() {
        let model = learner.fit(&train).unwrap();
        let right: Rate = test
            .rows()
            .zip(test.classes())
            .map(|(row, &class)| model.predict(row) == class)
            .collect();
        assert!(right.value() > 0.85, "{learner:?}: {right}");

        let loaded: Model = serde_json::from_str(&serde_json::to_string(&model).unwrap()).unwrap();
        for row in test.rows().chain([&[][..], &[f32::NAN; 4], &[f32::INFINITY; 9]]) {
            assert_eq!(loaded.scores(row), model.scores(row), "{learner:?}");
            assert!((model.scores(row).iter().sum::<f64>() - 1.0).abs() < 1e-9, "{learner:?}");
        }
    }
}

#[test]
fn a_class_weight_decides_an_ambiguous_row() {
    for learner in supervised() {
        let mut data = Dataset::new(["x"]);
        for row in 0..150 {
            data.push(&[(row / 5) as f32], usize::from(row % 5 == 0), 1.0).unwrap();
        }
        assert_eq!(learner.fit(&data).unwrap().predict(&[9.0]), 0, "{learner:?}");
        data.weigh_class(1, 20.0).unwrap();
        assert_eq!(learner.fit(&data).unwrap().predict(&[9.0]), 1, "{learner:?}");
    }
}

#[test]
fn neighbours_equal_a_full_search() {
    let train = clouds(3, 200);
    let (model, scaler) = (NearestNeighbours { k: 7 }.fit(&train).unwrap(), Scaler::fit(&train));
    for query in clouds(4, 60).rows() {
        let distance = |row: &[f32]| {
            scaler
                .apply(row)
                .iter()
                .zip(scaler.apply(query))
                .map(|(a, b)| (a - b).powi(2))
                .sum::<f32>()
        };
        let mut all: Vec<_> = train.rows().map(distance).zip(train.classes()).collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let votes = [0, 1, 2]
            .map(|class| all[..7].iter().filter(|(_, of)| **of == class).count() as f64 / 7.0);
        assert_eq!(model.scores(query), votes);
    }
}

#[test]
fn an_isolation_forest_is_seeded_and_finds_the_stranger() {
    let data = clouds(5, 600);
    let [a, b, other] =
        [1, 1, 2].map(|seed| IsolationForest { seed, ..Default::default() }.fit(&data).unwrap());
    let stranger = [9e4, 9.0, 9.0, 7.0];
    assert_eq!(a.score(&stranger), b.score(&stranger));
    assert_ne!(a.score(&stranger), other.score(&stranger));
    assert!(
        data.rows().all(|row| a.score(row) < a.score(&stranger))
            && a.score(&[0.0, 0.0, 0.0, 7.0]) < 0.5
    );
}

#[test]
fn boosting_keeps_a_constraint_and_resumes() {
    let mut data = Dataset::new(["x"]);
    (0..200)
        .for_each(|x| data.push(&[x as f32], usize::from(x % 50 > 30 || x > 150), 1.0).unwrap());
    let model = Boosting { increasing: vec!["x".into()], ..Default::default() }.fit(&data).unwrap();
    assert!(data.rows().map(|row| model.score(row)).is_sorted());

    let mut corrections = Dataset::new(["x"]);
    corrections.push(&[199.0], 0, 5000.0).unwrap();
    corrections.push(&[170.0], 1, 50.0).unwrap();
    let resumed = Boosting::default().resume(&model, &corrections).unwrap();
    assert_eq!(
        [199.0, 170.0].map(|x| (model.predict(&[x]), resumed.predict(&[x]))),
        [(1, 0), (1, 1)]
    );
}

#[test]
fn bad_data_and_damaged_models_are_refused() {
    let mut data = Dataset::new(["x"]);
    assert_eq!(
        data.push(&[f32::NAN], 0, 1.0).unwrap_err().to_string(),
        "`x` is not a finite number in row 0"
    );
    data.push(&[1.0], 0, 1.0).unwrap();
    assert!(
        supervised()
            .iter()
            .all(|learner| matches!(learner.fit(&data), Err(Error::TooFewClasses(2))))
    );
    for tree in ["[]", "[[0, 1.5], 1.0]", "[1.0, 2.0]"] {
        let error =
            serde_json::from_str::<Model>(&format!(r#"{{"boosted": [[{tree}]]}}"#)).unwrap_err();
        assert!(error.to_string().contains("damaged"), "{error}");
    }
}

#[test]
fn metrics_match_reference_values() {
    // scikit-learn's example for average_precision_score.
    assert!((Ranking::new([0.35, 0.8], [0.1, 0.4]).pr_auc() - 0.833_333).abs() < 1e-6);
    // Newcombe (1998), the score method for 81 of 263.
    let (low, high) = Rate { hits: 81, total: 263 }.interval();
    assert!((low - 0.2553).abs() < 1e-4 && (high - 0.3662).abs() < 1e-4);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn rankings_match_brute_force(positives in vec(0..8u8, 1..20), negatives in vec(0..8u8, 1..40), allowed in 0.0..1.0) {
        let ranking = Ranking::new(positives.iter().map(|&s| s.into()), negatives.iter().map(|&s| s.into()));
        let wins: f64 = positives.iter().flat_map(|p| negatives.iter().map(move |n| f64::from(p.cmp(n) as i8 + 1) / 2.0)).sum();
        prop_assert!((ranking.roc_auc() - wins / (positives.len() * negatives.len()) as f64).abs() < 1e-12);

        let threshold = ranking.threshold(allowed);
        prop_assert!(ranking.at(threshold).false_alarms().value() <= allowed);
        prop_assert!(ranking.at(threshold - 0.5).false_alarms().value() > allowed);
    }

    #[test]
    fn a_group_stays_in_one_fold_whatever_the_order(groups in vec(0..12usize, 1..60)) {
        let folds = split::by_group(groups.iter().map(|&group| (group, group % 2)), 3, 7);
        let mut reversed = split::by_group(groups.iter().rev().map(|&group| (group, group % 2)), 3, 7);
        reversed.reverse();
        prop_assert_eq!(&folds, &reversed);
        for (group, fold) in groups.iter().zip(&folds) {
            prop_assert_eq!(*fold, folds[groups.iter().position(|other| other == group).unwrap()]);
        }
    }
}
