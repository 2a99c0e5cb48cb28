"""What the examples that send media through a filter share."""

import argparse
import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstPbutils", "1.0")
from gi.repository import GLib, Gst, GstPbutils  # noqa: E402


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("media", help="a file or a URI")
    parser.add_argument("--output", help="write this WAV file, and play nothing")
    parser.add_argument("--backend", default="auto", choices=("auto", "cuda", "cpu"))
    return parser.parse_args()


def bin_with_file(description: str, path: str) -> Gst.Element:
    """Its element named "file" gets the path, which so needs no quoting."""
    Gst.init([])
    elements = Gst.parse_bin_from_description(description, True)
    elements.get_by_name("file").set_property("location", path)
    return elements


def play(audio_filter: Gst.Element, options: argparse.Namespace) -> None:
    player = Gst.ElementFactory.make("playbin")
    player.set_property("audio-filter", audio_filter)
    is_uri = Gst.uri_is_valid(options.media)
    player.set_property("uri", options.media if is_uri else Gst.filename_to_uri(options.media))
    if options.output:
        writer = bin_with_file("audioconvert ! wavenc ! filesink name=file", options.output)
        player.set_property("audio-sink", writer)
        Gst.util_set_object_arg(player, "flags", "audio")
    run_to_end(player)


def channels_in(path: str) -> int:
    """Exits if the file holds no audio, which decodebin does not always report."""
    Gst.init([])
    try:
        found = GstPbutils.Discoverer.new(30 * Gst.SECOND).discover_uri(Gst.filename_to_uri(path))
    except GLib.Error as error:
        sys.exit(f"{path}: {error.message}")
    if not found.get_audio_streams():
        sys.exit(f"{path}: holds no audio")
    return int(found.get_audio_streams()[0].get_channels())


def run_on_file(description: str, paths: dict[str, str]) -> None:
    """Decodes paths["input"] into the elements. Each other path goes to the one of its name."""
    channels_in(paths["input"])
    pipeline = Gst.parse_launch(f"filesrc name=input ! decodebin ! {description}")
    for name, path in paths.items():
        pipeline.get_by_name(name).set_property("location", path)
    run_to_end(pipeline)


def run_to_end(pipeline: Gst.Element) -> None:
    told: set[str] = set()
    pipeline.set_state(Gst.State.PLAYING)
    try:
        message = None
        while not message:  # in short waits, so that Ctrl-C gets through
            kinds = Gst.MessageType.EOS | Gst.MessageType.ERROR | Gst.MessageType.WARNING
            message = pipeline.get_bus().timed_pop_filtered(Gst.SECOND // 10, kinds)
            if message and message.type == Gst.MessageType.WARNING:
                if (warning := message.parse_warning().gerror.message) not in told:
                    print(warning, file=sys.stderr)
                told.add(warning)
                message = None
    finally:
        pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error().gerror.message)
