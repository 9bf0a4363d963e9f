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
from offing.models.neural.networks import perceptrons

CASES = ("luzon-simulated", "kuroshio-15-modes", "mediterranean", "gulf-of-maine")
MODES, DELAY, STEPS, MOST_EPOCHS = 35, 10, 400, 200


def eofs_against_xeofs(field):
    ours = median_seconds(lambda: offing.find_eofs(field, MODES))
    peer = median_seconds(lambda: xeofs.single.EOF(MODES, use_coslat=True).fit(field, "time"))
    print(
        f"{MODES} modes: {ours:.2f} s against xeofs's {peer:.2f} s: "
        f"{peer / ours:.1f} times (target: 4)"
    )


def networks_against_scikit_learn(field):
    """Both get the same inputs and targets, and no linear term. Each component must match ours."""
    components = offing.find_eofs(field, MODES).pc.values.T
    samples = Samples(components, np.ones(len(field), bool), DELAY, raw=False)
    inputs, targets = samples.inputs, samples.targets / samples.targets.std(axis=1, keepdims=True)
    cut = int(0.85 * targets.shape[1])

    def train():
        random = np.random.default_rng(0)
        layers = perceptrons.initial(MODES, DELAY, random)
        return perceptrons.train_adam(layers, inputs[:, :cut], targets[:, :cut], STEPS, random)

    layers, first = timed(train)
    ours = median_seconds(train)
    goals = np.mean(
        (perceptrons.forward(layers, inputs[:, cut:].mT) - targets[:, cut:]) ** 2, axis=1
    )
    print(f"{MODES} networks: {ours:.2f} s, or {first:.2f} s with compiling (target: 10 times)")
    for rate in (0.001, perceptrons.ADAM_RATE):
        options = {"activation": "logistic", "learning_rate_init": rate, "random_state": 0}
        peer, unmet = 0, 0
        for x, y, goal in zip(inputs, targets, goals, strict=True):
            # Find the epochs needed first, so that the looks at validation are not timed.
            probe, epochs = MLPRegressor(hidden_layer_sizes=(10, 5), **options), 0
            while epochs < MOST_EPOCHS and (
                not epochs or np.mean((probe.predict(x[cut:]) - y[cut:]) ** 2) > goal
            ):
                probe.partial_fit(x[:cut], y[:cut])
                epochs += 1
            unmet += epochs == MOST_EPOCHS
            network = MLPRegressor(
                hidden_layer_sizes=(10, 5), max_iter=epochs, n_iter_no_change=epochs, **options
            )
            peer += timed(network.fit, x[:cut], y[:cut])[1]
        print(
            f"  MLPRegressor at rate {rate}: {peer:.1f} s, {peer / ours:.0f} times as long "
            f"({unmet} stopped short after {MOST_EPOCHS} epochs)",
            flush=True,
        )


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
    shown = skill.loc[list(case.reference().index), ["eof-ann", "auto", "damped"]]
    print(shown.T.to_string(float_format="{:.1%}".format), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peers' own, on convergence and the like
    cases = load_cases()
    simulated = cases[CASES[0]].field()
    print("On the SIMULATED Luzon Strait")
    eofs_against_xeofs(simulated)
    networks_against_scikit_learn(simulated)
    for name in CASES:
        accuracy(cases[name])
