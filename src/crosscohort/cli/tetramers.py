def tetramers() -> None:
    raise NotImplementedError
