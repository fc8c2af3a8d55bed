"""Recover a two-humped density from noisy readings, and compare it with the truth."""

import deconvstats as ds

data = ds.simulate.sample("bimodal", n=1000, error="laplace", nsr=0.25, rng=0)
res = ds.DeconvKDE(data.w, data.error).fit()
print(res.summary())

ax = res.plot()
ax.plot(res.support, data.density.pdf(res.support), "k:", label="Truth")
ax.legend(frameon=False)
ax.figure.savefig("demo.png", dpi=120)
print("Wrote demo.png")
