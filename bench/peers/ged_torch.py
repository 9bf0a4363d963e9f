"""A plain PyTorch GED with the paper's settings. Prints the windows that it trains on a second.

Runs in the peers' own environment. The arguments are the window and the days ahead.
"""

import sys
import time

import torch
from torch import nn

HIDDEN, BATCH, STEPS = 32, 128, 300
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
window, leads = map(int, sys.argv[1:])


class Ged(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = nn.GRU(1, HIDDEN, batch_first=True), nn.GRUCell(HIDDEN, HIDDEN)
        self.query = nn.Linear(HIDDEN, HIDDEN, bias=False)
        self.mix, self.out = nn.Linear(HIDDEN + 1, HIDDEN), nn.Linear(HIDDEN, 1)

    def forward(self, past):
        states, (state,) = self.encoder(past[..., None])
        outputs = [self.out(state)]
        for _ in range(leads):
            attention = torch.softmax(states @ self.query(state)[..., None], dim=1)
            context = (attention.mT @ states)[:, 0]
            state = self.decoder(torch.tanh(self.mix(torch.cat([context, outputs[-1]], 1))), state)
            outputs.append(self.out(state))
        return torch.cat(outputs[1:], 1)


def rate(threads):
    torch.set_num_threads(threads)
    model, samples = (
        Ged().to(DEVICE),
        torch.randn(500_000, device=DEVICE).unfold(0, window + leads, 1),
    )
    optimiser = torch.optim.Adam(model.parameters(), 0.002)
    for step in range(-20, STEPS):  # the first 20 warm it up
        if step == 0:
            started = time.perf_counter()
        batch = samples[torch.randint(len(samples), (BATCH,), device=DEVICE)]
        optimiser.zero_grad()
        nn.functional.mse_loss(model(batch[:, :window]), batch[:, window:]).backward()
        optimiser.step()
    model.out.bias.item()  # waits for a GPU to finish
    return STEPS * BATCH / (time.perf_counter() - started)


print(max(rate(threads) for threads in {1, torch.get_num_threads()}))
