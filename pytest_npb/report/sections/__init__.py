"""A section is a module here, whose `section(study)` gives None where there is nothing to show."""

from ..parts import Section
from ..study import Study
from . import (
    cpu,
    dense,
    energy,
    environments,
    fit,
    gpus,
    history,
    host,
    kernels,
    modes,
    roofline,
    similarity,
    verdict,
)

IN_ORDER = (
    *(verdict, gpus, fit, modes, history),
    *(dense, cpu, energy, host),
    *(kernels, roofline, similarity, environments),
)


def sections(study: Study) -> list[Section]:
    return [section for module in IN_ORDER if (section := module.section(study))]
