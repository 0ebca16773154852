"""flowrun completion: print the script that completes commands in a shell."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes flowrun's commands in a shell.

    \b
    In ~/.bashrc:  eval "$(flowrun completion bash)"
    In ~/.zshrc:   eval "$(flowrun completion zsh)"
    In fish:       flowrun completion fish > ~/.config/fish/completions/flowrun.fish
    """
    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "flowrun", "_FLOWRUN_COMPLETE").source())
