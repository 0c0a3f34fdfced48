import gc


def main() -> None:
    # Imports and events make many objects and few cycles, so collecting often only costs time.
    gc.set_threshold(100_000)
    from inner_os.cli import main as cli

    cli.main()


if __name__ == "__main__":
    main()
