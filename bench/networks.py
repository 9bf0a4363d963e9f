"""Time each network's whole backtest on a field, on whichever device JAX finds.

Set JAX_PLATFORMS=cpu to time the processor of a machine that has a GPU.
"""

import logging
import sys
import time

import offing

logging.disable(logging.WARNING)
field = offing.open_field(sys.argv[1])
for name in ("ged", "cens", "cnn-lstm", "convnet"):
    started = time.perf_counter()
    rmse = offing.backtest(field, name, 7).by_lead.rmse[0].values
    print(
        f"{name:<10}{time.perf_counter() - started:6.1f} s  RMSE at day 7 {rmse[-1]:.4f}",
        flush=True,
    )
print("on", sys.modules["jax"].devices()[0].device_kind)
