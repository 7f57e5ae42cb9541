"""The command reference, from the commands' own help."""

import html
import inspect

import typer

from testbeam.cli.app import build_app


def command_reference():
    root = typer.main.get_command(build_app())
    context = typer.Context(root, info_name="testbeam")
    return "".join(_section(command, name, context) for name, command in sorted(root.commands.items()))


def _section(command, name, parent):
    context = typer.Context(command, info_name=name, parent=parent)
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    heading = "##" if parent.parent is None else "###"
    text = f"\n{heading} {context.command_path}\n\n{_plain(inspect.cleandoc(command.help or ''))}\n"
    text += f"\n```text\n{usage}\n```\n"
    if records := [record for option in command.params if (record := option.get_help_record(context))]:
        text += "\n| argument | meaning |\n| --- | --- |\n"
        text += "".join(f"| <code>{_plain(flag)}</code> | {_plain(words)} |\n" for flag, words in records)
    children = sorted(getattr(command, "commands", {}).items())
    return text + "".join(_section(child, name, context) for name, child in children)


def _plain(text):
    """Help is plain text, apart from its backticks."""
    parts = text.split("`")
    marks = {ord(mark): f"&#{ord(mark)};" for mark in "[]*|"}
    parts[::2] = [html.escape(part, quote=False).translate(marks) for part in parts[::2]]
    return "`".join(parts)
