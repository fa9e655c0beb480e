"""The heads that `data fetch` knows, by name."""

from earwitness._io.errors import UnavailableError
from earwitness._io.files import data_home

MIRRORED = ":mirrored"
_SONICOM_IDS = (1, 3, 5, 6, 15, 20, 31, 43, 107, 124, 172, 181)
#: People measured over the whole sphere, for training and validation.
HUTUBS = {f"hutubs_pp{n}": f"hutubs/pp{n}_HRIRs_measured.sofa" for n in range(2, 75, 3) if n != 23}
#: The listeners of `own_ears`, measured from -45° up. No model is to be trained on them.
SONICOM = {f"sonicom_P{n:04d}": f"sonicom/P{n:04d}_FreeFieldComp_44kHz.sofa" for n in _SONICOM_IDS}
SINGLE_HEADS = {
    "kemar_large_pinna": "mit_kemar_large_pinna.sofa",
    "cipic_003": "CIPIC_subject_003_hrir_final.sofa",
    "fhk_ku100": "FHK_HRIR_L2354.sofa",
    "listen_1002": "LISTEN_1002_IRC_1002_C_HRIR.sofa",
    "ari_nh2": "dtf_nh2.sofa",
    "surrey": f"surrey/UniS_Anechoic_BRIR_16k.sofa{MIRRORED}",
}
#: Each head's file in the data folder's `heads`, with the declaration that one of them needs.
PUBLIC_HEADS = SINGLE_HEADS | HUTUBS | SONICOM


def dataset_of(head: str) -> str:
    return head if head in SINGLE_HEADS else head.partition("_")[0]


def location_of(head: str) -> str:
    return str(data_home() / "heads" / PUBLIC_HEADS[head])


def are_fetched(*heads: str) -> bool:
    return all((data_home() / "heads" / PUBLIC_HEADS[head].removesuffix(MIRRORED)).is_file() for head in heads)


def require(*heads: str) -> None:
    if missing := dict.fromkeys(dataset_of(head) for head in heads if not are_fetched(head)):
        subject = f"The head '{heads[0]}' is" if len(heads) == 1 else "It needs heads that are"
        raise UnavailableError(f"{subject} not here; run `earwitness data fetch {' '.join(missing)}`.")
