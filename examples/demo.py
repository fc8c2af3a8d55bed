"""Recover a density with three peaks from noisy readings, and compare it with the truth."""

import matplotlib.pyplot as plt

import deconvstats as ds

data = ds.simulate.sample("gammas-normal", n=2000, error="laplace", nsr=0.25, rng=0)
res = ds.DeconvKDE(data.w, data.error).fit()
print(res.summary())

fig, ax = plt.subplots(figsize=(8, 3.6), layout="constrained")
ax.hist(data.w, 70, density=True, color="0.87", label="Readings W")
ax.plot(res.support, data.density.pdf(res.support), "k:", label="True density of X")
res.plot(ax, band=None, label="DeconvKDE")
ds.DeconvMLE(data.w, data.error).fit().plot(ax, band=None, color="#d9730d", label="DeconvMLE")
ax.set_xlim(-25, 115)
fig.savefig("demo.png", dpi=90)
print("Wrote demo.png")
