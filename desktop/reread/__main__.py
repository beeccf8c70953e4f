"""The entry point. Worker processes import it again, so it loads nothing at the top."""


def main() -> None:
    import multiprocessing

    multiprocessing.freeze_support()

    from reread.cli.main import run

    run()


if __name__ == "__main__":
    main()
