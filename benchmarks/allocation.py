"""The allocation model's trade-off on Adult, against fairlearn's ExponentiatedGradient with logistic regression.

Needs fairlearn, which is in the dev extra.
"""

import time

import numpy as np
import timing
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from fairaudit.preprocessing import Encoder
from fairaudit_plugins.allocation import AllocationModel
from fairaudit_plugins.public_data import ADULT

STEPS = 11
#: fairlearn bounds each group's distance from the overall rate. On Adult, 0.1 leaves nearly the whole gap.
BOUNDS = np.linspace(0.002, 0.1, STEPS)

train, test = train_test_split(timing.adult(), test_size=0.3, random_state=0)
X, X_test = train[ADULT.defaults["features"]], test[ADULT.defaults["features"]]
y, y_test = ((part["income"] == ">50K").to_numpy(int) for part in (train, test))
male = (test["sex"] == "Male").to_numpy()


def measure(chances: np.ndarray) -> tuple[float, float, float]:
    """The allocation rate, the signed gap and the accuracy. For a randomised rule, their expected values."""
    return chances.mean(), chances[male].mean() - chances[~male].mean(), 1 - np.abs(chances - y_test).mean()


def ours() -> dict[str, np.ndarray]:
    model = AllocationModel(resource_constraint=len(test) // 5).fit(X, y, groups=train["sex"])
    return model.get_fairness_accuracy_tradeoff(X_test, y_test, groups=test["sex"], n_steps=STEPS)


def theirs() -> list[tuple[float, float, float]]:
    encoder = Encoder().fit(X)
    matrix, test_matrix, points = encoder.transform(X), encoder.transform(X_test), []
    for bound in BOUNDS:
        # The solver that ours starts with.
        peer = ExponentiatedGradient(
            LogisticRegression(solver="newton-cholesky"), DemographicParity(difference_bound=bound)
        )
        peer.fit(matrix, y, sensitive_features=train["sex"])
        points.append(measure(peer._pmf_predict(test_matrix)[:, 1]))
    return points


def main() -> None:
    curve = ours()
    print("With a budget of 20% of the held-out rows:\nweight    gap  accuracy")
    for weight, fairness, accuracy in zip(curve["weights"], curve["fairness"], curve["accuracy"], strict=True):
        print(f"{weight:6.1f} {1 - fairness:6.3f} {accuracy:9.4f}")
    start = time.perf_counter()
    points = theirs()
    elapsed = time.perf_counter() - start
    timing.show(f"A trade-off of {STEPS} points", timing.seconds(ours, 3, warm_up=False), "fairlearn", elapsed, 5)

    print("Accuracy at fairlearn's allocation rate, with our frontier interpolated at its gap:")
    print("  rate    gap  fairlearn    ours  difference")
    model, differences = AllocationModel().fit(X, y, groups=train["sex"]), []
    for rate, gap, accuracy in points:
        model.set_params(resource_constraint=rate)
        frontier = sorted(measure(model.refitted(weight).predict(X_test))[1:] for weight in np.linspace(0, 1, STEPS))
        gaps, accuracies = np.transpose(frontier)
        matched = np.interp(gap, gaps, accuracies)
        differences.append(matched - accuracy)
        beyond = f"  (our smallest gap is {gaps[0]:.3f})" if gap < gaps[0] else ""
        print(f"{rate:6.3f} {gap:6.3f} {accuracy:10.4f} {matched:7.4f} {matched - accuracy:+11.4f}{beyond}")
    mean = np.mean(differences)
    outcome = "met" if mean >= 0 else "MISSED"
    print(f"Mean difference {mean:+.5f}, worst {min(differences):+.4f} (no less accurate: {outcome})")


if __name__ == "__main__":
    main()
