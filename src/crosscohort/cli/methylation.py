def methylation() -> None:
    raise NotImplementedError
