"""EOFs beside xeofs, the small networks beside scikit-learn, and `eof-ann` on four seas."""

import warnings

import numpy as np
import xeofs
from sklearn.neural_network import MLPRegressor

import offing
from bench.cases import load_cases
from bench.cens import timed
from bench.speed import median_seconds
from offing.models.eof.components import Samples

CASES = ("luzon-simulated", "kuroshio-15-modes", "mediterranean", "gulf-of-maine")
MODES, DELAY, SHOWN_LEADS = 35, 10, (1, 3, 5, 7, 8, 15, 30)

# scikit-learn must come within this factor of our RMSE. It is timed on every fifth mode.
NEAR, EVERY = 1.05, 5
PEER_SETTINGS = (
    {"solver": "lbfgs"},
    {"solver": "adam", "learning_rate_init": 0.01},
    {"solver": "adam", "learning_rate_init": 0.03},
)
ITERATIONS = {"lbfgs": (50, 100, 200, 400, 800), "adam": (10, 20, 40, 80, 160)}


def eofs_against_xeofs(field):
    ours = median_seconds(lambda: offing.find_eofs(field, MODES))
    peer = median_seconds(lambda: xeofs.single.EOF(MODES, use_coslat=True).fit(field, "time"))
    print(
        f"{MODES} modes: {ours:.2f} s against xeofs's {peer:.2f} s: "
        f"{peer / ours:.1f} times (target: 4)"
    )


def networks_against_scikit_learn(field):
    """The paper's networks. scikit-learn gets the same decorrelated inputs and scaled targets.

    It is timed for just as long as it needs to come near our error on the held-out samples.
    """
    components = offing.find_eofs(field, MODES).pc.values.T
    samples = Samples(components, np.ones(len(field), bool), DELAY, raw=True)
    networks, ours = timed(
        lambda: samples.train(DELAY, "levenberg-marquardt", 1000, 0, linear=False)
    )
    print(f"{MODES} networks: {ours:.2f} s on the first call (target: 10 times)")
    cut = int(0.85 * samples.targets.shape[1])
    forecasts = networks.forecast(components, np.arange(cut + DELAY - 1, len(field) - 1), 1)[0]
    scale = samples.targets.std(axis=1, keepdims=True)
    goals = NEAR * ((forecasts - samples.targets[:, cut:]) / scale).std(axis=1)
    timed_modes = list(zip(samples.inputs, samples.targets / scale, goals, strict=True))[::EVERY]
    for options in PEER_SETTINGS:
        seconds, reached = np.transpose([peer_seconds(*mode, cut, options) for mode in timed_modes])
        print(
            f"  MLPRegressor with {options}: {EVERY * seconds.sum():.0f} s, "
            f"{EVERY * seconds.sum() / ours:.0f} times as long. Its error was "
            f"{NEAR * np.median(reached):.2f} times ours at the median",
            flush=True,
        )


def peer_seconds(x, y, goal, cut, options):
    """The time of the shortest fit that meets the goal, or else the longest, and error ÷ goal."""
    for iterations in ITERATIONS[options["solver"]]:
        network = MLPRegressor(
            hidden_layer_sizes=(10, 5),
            activation="logistic",
            alpha=0,
            tol=0,
            max_iter=iterations,
            n_iter_no_change=iterations,
            random_state=0,
            **options,
        )
        _, seconds = timed(network.fit, x[:cut].astype(float), y[:cut].astype(float))
        if (error := np.std(network.predict(x[cut:]) - y[cut:])) <= goal:
            break
    return seconds, error / goal


def accuracy(case):
    field = case.field()
    result, seconds = timed(offing.backtest, field, "eof-ann,auto", case.days, case.test_from)
    skill, learned = result.by_lead.skill.to_pandas().T, result.learned["eof-ann"]
    print(
        f"{case.name}{' (SIMULATED)' * ('simulated' in field.attrs)}: {seconds:.0f} s, "
        f"{learned.sizes['mode']} modes, {int(learned.nonlinear.sum())} networks kept, delay "
        f"{int(learned.delay)}, least skill {skill['eof-ann'].min():.1%}, correlation above 0.7 to "
        f"day {result.useful_days['eof-ann']} (persistence: {result.useful_days['persistence']})"
    )
    paper = offing.backtest(field, "eof-ann", case.days, case.test_from, recipe="paper")
    skill["paper"] = paper.by_lead.skill[0]
    shown = skill.loc[skill.index.isin(SHOWN_LEADS), ["eof-ann", "paper", "auto", "damped"]]
    print(shown.T.to_string(float_format="{:.1%}".format), flush=True)


def another_strait():
    """The paper's recipe on Offing's own simulated sea, at the size of the paper's record."""
    field = offing.simulate_sea(9131, (40, 40)).sla
    skill = offing.backtest(field, "eof-ann", 30, recipe="paper").by_lead.skill[0].to_series()
    print("The paper's recipe on a second SIMULATED strait")
    print(skill[list(SHOWN_LEADS)].to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peers' own, on convergence and the like
    cases = load_cases()
    simulated = cases[CASES[0]].field()
    print("On the SIMULATED Luzon Strait")
    eofs_against_xeofs(simulated)
    networks_against_scikit_learn(simulated)
    for name in CASES:
        accuracy(cases[name])
    another_strait()
