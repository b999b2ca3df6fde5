import json
from pathlib import Path

import numpy as np
import pytest

from dgawatch.diagnosis.classifier import FAULT_TYPES
from dgawatch.diagnosis.loading import load_classifier, shipped_classifier
from dgawatch.diagnosis.training import build
from dgawatch.diagnosis.training.cases import read_cases
from dgawatch.diagnosis.training.comparison import FUSION, TRIANGLE, compare, scores, screening
from dgawatch.diagnosis.training.faults import fit_svms, machines
from dgawatch.diagnosis.views import features, separation
from dgawatch.settings import Tuning
from support.gas_samples import write_cases

ARCING = ("--h2", 500, "--ch4", 200, "--c2h2", 280, "--c2h4", 330, "--c2h6", 35, "--json")


def test_a_site_trains_a_model_and_selects_it(run):
    Path("classifier.npz").write_text("in service")
    swapped = {"D2": "t3", "T3": "d2"}
    files = [write_cases(Path(f"{each}.csv"), each, each, swapped) for each in (2, 3)]  # the fewest allowed
    status, out, err = run("train", *files, "--svms", 2)
    assert status == 0 and "classifier-2.npz" in err and Path("classifier.npz").read_text() == "in service"
    assert out.count("SVM on") == 2 and all(word in out for word in ("Average", "Fusion", "AUROC", "Confusion"))
    Path("site.toml").write_text('classifier = "classifier-2.npz"')
    assert json.loads(run("diagnose", *ARCING)[1])["cause"] == "D2"
    assert json.loads(run("diagnose", *ARCING, "-c", "site.toml")[1])["cause"] == "T3"


@pytest.mark.parametrize(
    ("each", "extra", "words"),
    [
        (4, "", "each fault type needs 5 unrelated ones, and PD has 4"),
        (5, "1,2,3,4,5,arcing\n", "line 32: unknown label 'arcing'"),
        (5, "1,2,3,4,5,\n", "line 32: unknown label ''"),
        (5, "1,2,,4,5,T1\n", "line 32: a fault case needs a value for c2h2"),
        (5, "0,0,0,0,0,T1\n", "line 32: labelled T1, but it holds no fault gas"),
        (5, "1,2,3,4,5000000,T1\n", "line 32: c2h6 must be between 0 and"),
        (900, "", "more than the 5000"),
    ],
)
def test_unusable_cases_are_refused(run, each, extra, words):
    with write_cases(Path("cases.csv"), each).open("a") as file:
        file.write(extra)
    status, _, err = run("train", "cases.csv")
    assert status == 2 and words in err and not Path("classifier.npz").exists()


def test_cases_that_are_all_one_mix_are_refused(run):
    rows = (f"{10 * row},{5 * row},0,{2 * row},{row},{FAULT_TYPES[row % 6]}" for row in range(1, 31))
    Path("cases.csv").write_text("\n".join(["h2,ch4,c2h2,c2h4,c2h6,label", *rows]))
    status, _, err = run("train", "cases.csv")
    assert status == 2 and "same proportions" in err


def test_a_folder_is_refused_as_the_model_before_any_training(run):
    Path("model.npz").mkdir()
    assert "name a .npz file" in run("train", write_cases(Path("cases.csv")), "--out", "model.npz")[2]


def test_the_model_never_overwrites_the_cases(run):
    assert run("train", write_cases(Path("cases.csv")), "--out", "cases.csv")[0] == 2


def test_related_rows_share_a_fold(tmp_path):
    path = write_cases(tmp_path / "cases.csv", 12)
    one, other = np.split(read_cases([path, path]).folds(0), 2)
    assert (one == other).all() and len(set(one)) == 5
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([f"{header},group", *(f"{row},g{number // 2}" for number, row in enumerate(rows))]))
    assert (np.ptp(read_cases([path]).folds(0).reshape(-1, 2), axis=1) == 0).all()


def test_the_arrays_give_scikit_learns_distances(tmp_path):
    cases, unseen = (read_cases([write_cases(tmp_path / "cases.csv", seed=seed)]) for seed in (0, 1))
    svms = fit_svms(cases, 3)
    known, asked = (features(own.mixes, svms.normalisation, 3) for own in (cases, unseen))
    for view, gamma in enumerate(svms.gammas):
        fitted = machines(cases, np.exp(-gamma * separation(known[view], known[view])))
        kernel = np.exp(-gamma * separation(asked[view], known[view]))
        expected = np.array([svm.decision_function(kernel[:, rows]) for svm, rows in fitted]).T
        assert svms.distances(unseen.mixes)[:, :, view] == pytest.approx(expected, abs=1e-5)


def test_cross_validation_finds_nothing_in_shuffled_labels(tmp_path):
    cases = read_cases([write_cases(tmp_path / "cases.csv", 15)])
    np.random.default_rng(0).shuffle(cases.allowed)
    assert max(row.accuracy for row in compare(cases, 1, 0).figures) < 0.35


@pytest.mark.parametrize("content", [None, b"", b"not arrays", "pickle", "cut"])
def test_a_bad_model_file_is_named(run, content):
    if content == "pickle":
        np.savez("model.npz", format=np.array([{}], dtype=object))
    elif content == "cut":
        Path("model.npz").write_bytes((Path(__file__).parents[2] / "config/classifier.npz").read_bytes()[:9000])
    elif content is not None:
        Path("model.npz").write_bytes(content)
    Path("site.toml").write_text('classifier = "model.npz"')
    status, _, err = run("diagnose", *ARCING, "-c", "site.toml")
    assert status == 2 and "model.npz" in err


def test_the_shipped_model_is_what_the_public_data_builds(shared, tmp_path):
    build(shared / "cases.csv", shared / "monitors", tmp_path / "model.npz")
    built, shipped = load_classifier(tmp_path / "model.npz"), shipped_classifier()
    # Another machine's arithmetic can send the genetic search down another path, so the match is loose.
    mixes, relative = shipped.faults.known.centres, np.random.default_rng(0).uniform(0, 1, (200, 7))
    assert np.abs(built.faults.probabilities(mixes) - shipped.faults.probabilities(mixes)).mean() < 0.01
    assert np.abs(built.levels.probabilities(relative) - shipped.levels.probabilities(relative)).mean() < 0.02


def test_held_out_public_cases(shared, diagnoser):
    cases = read_cases([shared / "cases.csv"])
    screened = screening(cases, diagnoser, Tuning())
    assert screened.faults_noticed >= 0.9 * screened.faults and screened.normals_passed >= 0.85 * screened.normals
    faulty = cases.faulty()
    held = faulty.folds(0) < 2
    unseen = faulty[held & faulty.exact]
    answers = scores(faulty[~held], unseen, 3, 0)
    right = {name: (own.argmax(axis=1) == unseen.types) & own.any(axis=1) for name, own in answers.items()}
    assert right[FUSION].mean() > max(0.75, right[TRIANGLE].mean() + 0.1)
    assert right[FUSION].mean() == pytest.approx(answers[FUSION].max(axis=1).mean(), abs=0.05)
