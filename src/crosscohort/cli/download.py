def download() -> None:
    raise NotImplementedError
