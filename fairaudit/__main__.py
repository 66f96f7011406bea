from fairaudit.cli.main import main

main(prog_name="fairaudit")
