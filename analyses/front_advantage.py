"""Is the front's advantage owed to the ITD or to the ILD? The reference hears with one of them removed."""

import plotnine as p9
from common import draw, keep, networks_and_mean

import earwitness as ew

result = ew.compare(ew.probe("reference", "azimuth", lesions=["no_itd", "no_ild"]))
keep("front_advantage", result.lesion_effects.query("measure in ['front_error', 'side_error', 'side_minus_front']"))

# Removing a cue leaves it pointing straight ahead, which pulls answers inwards. Bias and scatter tell that apart.
profiles = result.heard.profiles.query("measure in ['absolute_error', 'bias', 'scatter']")
profiles = profiles.assign(azimuth=profiles["condition"].astype(float))
plot = networks_and_mean(profiles, "azimuth", "observer") + p9.facet_wrap("measure", scales="free_y")
draw(
    "front_advantage",
    plot + p9.scale_x_continuous(breaks=range(-90, 91, 45)) + p9.labs(x="Azimuth (°)", y="Degrees"),
    8,
)
