#!/usr/bin/env python3
"""Prints the words that are spoken in an audio or video file, as Whisper hears them.

It needs PyTorch and transformers, which downloads the model on first use.
"""

import argparse
import importlib

import torch
from transformers import WhisperForConditionalGeneration, WhisperTokenizer

log_mel = importlib.import_module("mel-to-torch").log_mel

CLIP_FRAMES = 3000  # Whisper takes 30 seconds at a time
SILENCE = -10  # in log10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", help="any file with sound that GStreamer can decode")
    parser.add_argument("--model", default="openai/whisper-tiny", help="a name or a folder")
    parser.add_argument("--backend", choices=("auto", "cuda", "cpu"), default="auto")
    options = parser.parse_args()

    model = WhisperForConditionalGeneration.from_pretrained(options.model)
    frames, _ = log_mel(options.speech, options.backend, model.config.num_mel_bins)
    frames = frames[:-1]  # as Whisper does
    missing = max(CLIP_FRAMES - len(frames), 0)
    frames = torch.nn.functional.pad(frames.T, (0, missing), value=SILENCE)
    features = (frames.clamp(min=frames.max() - 8) + 4) / 4

    # Timestamps are how the model finds its way through a file of more than one clip.
    tokens = model.to(features.device).generate(
        features[None].to(model.dtype), return_timestamps=not missing
    )
    tokenizer = WhisperTokenizer.from_pretrained(options.model)
    print(tokenizer.batch_decode(tokens, skip_special_tokens=True)[0].strip())


if __name__ == "__main__":
    main()
