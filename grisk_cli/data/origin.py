"""How another program's table was read, kept so that genotypes can later show it to be wrong."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    columns: str  # those of the alleles and the frequency, as in A1=EA,A2=NEA,A1_FREQ=EAF
    at_most_half: bool  # every frequency is, so they may be the minor alleles'

    def alternatives(self) -> tuple[str | None, str, str]:
        """The columns to name if the alleles are the other way round, if only the frequency is, or to leave it out."""
        named = dict(pair.partition("=")[::2] for pair in self.columns.split(","))
        role, other = ("A2_FREQ", "A1_FREQ") if "A2_FREQ" in named else ("A1_FREQ", "A2_FREQ")
        frequency, both = named.get(role, "NAME"), {"A1", "A2"} <= set(named)
        turned = f"A1={named['A2']},A2={named['A1']},{role}={frequency}" if both else None
        return turned, f"{other}={frequency}", f"{role}=none"
