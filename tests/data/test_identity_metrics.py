import cv2
import numpy as np
import pytest
from scipy.stats import mannwhitneyu
from support.tools import assert_close

from caffe_nets.augment.align import framed, similarity, template
from caffe_nets.augment.erase import erase
from caffe_nets.augment.warp import moved
from caffe_nets.errors import UserError
from caffe_nets.metrics.ranking import Ranking
from caffe_nets.metrics.verification import Verification


@pytest.mark.parametrize("seed", range(5))
def test_verification_against_trying_every_threshold(seed):
    rng = np.random.default_rng(seed)
    same, folds = np.arange(400) % 2 == 0, np.arange(400) // 100
    score = (0.2 * rng.normal(size=400) + 0.3 * same).round(2)  # with ties
    scores = Verification(np.arange(400), score, same, folds).scores()
    grid = np.arange(1.205, -1.2, -0.01)
    right = (score >= grid[:, None]) == same
    for fold, accuracy in enumerate(scores["folds"]):
        others = right[:, folds != fold].sum(1)
        assert np.isclose(accuracy, right[others == others.max()][:, folds == fold].mean(1)).any()
    assert_close(scores["auc"], mannwhitneyu(score[same], score[~same]).statistic / 200**2)
    assert scores["tar_at_far"] == {
        str(rate): max(np.mean(score[same] >= t) for t in grid if np.mean(score[~same] >= t) <= rate)
        for rate in (0.1, 0.01)
    }


def test_a_fold_is_not_scored_at_its_own_best_threshold():
    pairs = Verification(np.arange(4), np.array([0.9, 0.7, 0.3, 0.1]), np.arange(4) % 2 == 0, np.arange(4) // 2)
    assert pairs.scores()["accuracy"] == 0.5


def test_more_mismatched_pairs_do_not_raise_the_accuracy():
    pairs = Verification(np.arange(20), np.zeros(20), np.arange(20) % 10 == 0, np.arange(20) // 10)
    assert pairs.scores()["accuracy"] == 0.5


def test_a_pair_that_lost_a_photo_does_not_shift_the_others():
    people = [0, 0, 1, 2, 3, 3, 4, 5, 6, 6]
    marks = np.column_stack([range(10), people, np.zeros(10, int), np.arange(10) // 6])
    kept = [0, 1, 2, 5, 6, 7, 8, 9]
    pairs = Verification.of(np.eye(7)[people][kept], marks[kept])
    assert pairs.places.tolist() == [0, 6, 8] and pairs.similarity.tolist() == [1, 0, 1]


def marked(*rows):
    return np.column_stack([range(len(rows)), rows])


def test_ranking_by_hand():
    # After the two queries, from near to far: the same camera, a stranger, a match, a stranger, a match.
    marks = marked((1, 1, 1), (2, 3, 1), (1, 1, 0), (2, 3, 0), (1, 2, 0), (3, 1, 0), (1, 3, 0))
    angles = np.arange(7) / 10
    scores = Ranking.of(np.column_stack([np.cos(angles), np.sin(angles)]), marks).scores()
    assert scores == pytest.approx(
        {"map": 1 / 2, "rank1": 0, "rank5": 1, "rank10": 1, "map_trapezoid": (1 / 4 + 5 / 12) / 2}
        | {"queries": 1, "unmatched_queries": 1, "gallery": 5}
    )
    assert Ranking.of(np.ones((7, 2)), marks).searches[0].ranks.tolist() == [3, 4], "ties must not flatter"
    with pytest.raises(UserError, match="not finite"):
        Ranking.of(np.full((7, 2), np.nan), marks)


def test_ranking_against_walking_down_each_list():
    rng = np.random.default_rng(0)
    marks = marked(*zip(rng.integers(30, size=400), rng.integers(3, size=400), np.arange(400) < 300))
    x = rng.normal(size=(400, 8)) + rng.normal(size=(30, 8))[marks[:, 1]]
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    precisions, firsts = [], []
    for query, person, camera, _ in marks[:300]:
        gallery = sorted(marks[300:].tolist(), key=lambda row: np.linalg.norm(x[row[0]] - x[query]))
        hits = [row[1] == person for row in gallery if row[1:3] != [person, camera]]
        if any(hits):
            precisions.append(np.mean([np.mean(hits[: at + 1]) for at, hit in enumerate(hits) if hit]))
            firsts.append(hits.index(True))
    scores = Ranking.of(x, marks).scores()
    assert scores["queries"] == len(firsts) < 300
    assert_close([scores["map"], scores["rank5"]], [np.mean(precisions), np.mean(np.less(firsts, 5))])


@pytest.mark.parametrize("seed", range(5))
def test_alignment_is_opencvs(seed):
    rng, goal = np.random.default_rng(seed), template((96, 112))
    turn = np.vstack([cv2.getRotationMatrix2D((48, 56), rng.uniform(-180, 180), rng.uniform(0.7, 1.3)), [0, 0, 1]])
    points = moved(goal, turn) + 70 + rng.normal(size=(5, 2))
    theirs, _ = cv2.estimateAffinePartial2D(points - 0.5, goal - 0.5, ransacReprojThreshold=100)
    assert_close(similarity(points - 0.5, goal - 0.5)[:2], theirs)
    image = cv2.resize(rng.integers(0, 256, (25, 25, 3), np.uint8), (250, 250))
    assert np.abs(framed(image, points, (96, 112)).astype(int) - cv2.warpAffine(image, theirs, (96, 112))).max() <= 2


def test_erasing_fills_one_rectangle_of_a_copy():
    image = np.zeros((96, 32, 3), np.uint8)
    for seed in range(50):
        erased = erase(image, (1, 2, 3), np.random.default_rng(seed))
        hit = (erased == (1, 2, 3)).all(2)
        assert hit.sum() == hit.any(0).sum() * hit.any(1).sum() and 0.01 < hit.mean() <= 0.4
    assert not image.any()
