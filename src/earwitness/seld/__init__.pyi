from .prediction import predict as predict
from .scoring import score as score
from .submissions import submit as submit
from .synthesis import synth as synth
from .training import train as train
