"""Starts ranks as local processes that talk through shared memory, and yield while they wait."""


def mpirun(ranks: int) -> list[str]:
    """The words that go before a command. It is ended if it hangs."""
    settings = {"pml": "ob1", "btl": "self,vader", "mpi_yield_when_idle": "1"}
    return [
        *("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
        *(word for name, value in settings.items() for word in ("--mca", name, value)),
        *("--timeout", "120", "-n", str(ranks)),
    ]
