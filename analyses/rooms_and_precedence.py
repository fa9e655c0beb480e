"""Does growing up in rooms cause the precedence effect? Networks are trained with and without them."""

import plotnine as p9
from common import SHORT_RUNS, SWEEPS, draw, keep, networks_and_mean

import earwitness as ew

factors = {"upbringing": {"with rooms": {}, "anechoic": {"world.room_share": 0}}}
sweep = ew.sweep(SHORT_RUNS | {"factors": factors, "experiments": ["precedence"]}, SWEEPS)
keep("rooms_and_precedence", sweep.effects().drop(columns=["factor", "experiment"]))

curves = sweep.measures.join(sweep.measures["measure"].str.extract(r"(?P<burst>\w+)_error at (?P<delay>\d+)")).dropna()
plot = networks_and_mean(curves.astype({"delay": float}), "delay", "upbringing") + p9.facet_wrap("burst")
draw("rooms_and_precedence", plot + p9.labs(x="Delay (ms; 0 is a single burst)", y="RMS error from that burst (°)"))
