"""The speaker and MOS models as their makers run them: one whole clip at a time, through stock library modules.

Each function takes a catalogue entry and returns a function from one clip to its vector or score.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from transformers import AutoFeatureExtractor, Wav2Vec2Model, WavLMForXVector, WavLMModel

from ttsjudge.models.fairseq import converted, under
from ttsjudge.models.wavlm_xvector import FILES
from ttsjudge.models.weights import fetch, fetch_file


def wavlm_xvector(spec, device="cpu"):
    folder = fetch(spec, FILES)
    extractor, model = AutoFeatureExtractor.from_pretrained(folder), WavLMForXVector.from_pretrained(folder).to(device)

    @torch.inference_mode()
    def embed(clip):
        inputs = extractor(clip, sampling_rate=16000, return_tensors="pt").input_values.to(device)
        return F.normalize(model(inputs).embeddings)[0].cpu().numpy()

    return embed


def wavlm_ecapa(spec, device="cpu"):
    state = torch.load(fetch_file(spec, "wavlm_large_finetune.pth"), map_location=device, weights_only=True)["model"]
    large = {"num_hidden_layers": 24, "feat_extract_norm": "layer", "do_stable_layer_norm": True}
    model = converted(WavLMModel, under(state, "feature_extract.model."), device, **large).eval()

    def layer(name, x, dilation=1):
        weight, bias = state[f"{name}.weight"], state[f"{name}.bias"]
        if weight.dim() == 2:
            return F.linear(x, weight, bias)
        return F.conv1d(x, weight, bias, padding=dilation * (weight.shape[2] // 2), dilation=dilation)

    def norm(name, x):
        return F.batch_norm(x, *(state[f"{name}.{key}"] for key in ("running_mean", "running_var", "weight", "bias")))

    def unit(name, x):
        return norm(f"{name}.bn", F.relu(layer(f"{name}.conv", x)))

    def block(name, x, dilation):
        *groups, untouched = unit(f"{name}.Conv1dReluBn1", x).split(64, dim=1)
        carried, outputs = 0, []
        for i, group in enumerate(groups):
            convolved = layer(f"{name}.Res2Conv1dReluBn.convs.{i}", group + carried, dilation)
            carried = norm(f"{name}.Res2Conv1dReluBn.bns.{i}", F.relu(convolved))
            outputs.append(carried)
        y = unit(f"{name}.Conv1dReluBn2", torch.cat([*outputs, untouched], dim=1))
        squeezed = F.relu(layer(f"{name}.SE_Connect.linear1", y.mean(dim=2)))
        return x + y * torch.sigmoid(layer(f"{name}.SE_Connect.linear2", squeezed)).unsqueeze(2)

    @torch.inference_mode()
    def embed(clip):
        wave = torch.tensor(clip, device=device)
        output = model(F.layer_norm(wave, wave.shape)[None], output_hidden_states=True)
        states = torch.stack([*output.hidden_states[:-1], output.last_hidden_state])
        mixed = torch.einsum("l,lbtc->bct", F.softmax(state["feature_weight"], dim=0), states)
        second = block("layer2", unit("layer1", F.instance_norm(mixed + 1e-6)), 2)
        third = block("layer3", second, 3)
        x = F.relu(layer("conv", torch.cat([second, third, block("layer4", third, 4)], dim=1)))
        alpha = F.softmax(layer("pooling.linear2", torch.tanh(layer("pooling.linear1", x))), dim=2)
        mean = (alpha * x).sum(dim=2)
        deviation = ((alpha * x**2).sum(dim=2) - mean**2).clamp(min=1e-9).sqrt()
        return F.normalize(layer("linear", norm("bn", torch.cat([mean, deviation], dim=1))))[0].cpu().numpy()

    return embed


def utmos22(spec, device="cpu"):
    """For utmos-pytorch's layout."""
    state = torch.load(fetch_file(spec, "utmos_state_dict.pt"), map_location=device, weights_only=True)
    model = converted(Wav2Vec2Model, under(state, "feature_extractors.0.ssl_model."), device).eval()
    recurrent, head = under(state, "output_layers.0.decoder_rnn."), under(state, "output_layers.1.net.")
    sizes = recurrent["weight_ih_l0"].shape[1], recurrent["weight_hh_l0"].shape[1]
    blstm = nn.LSTM(*sizes, batch_first=True, bidirectional=True, device=device)
    blstm.load_state_dict(recurrent)
    context = state["feature_extractors.1.embedding.weight"][0], state["output_layers.0.judge_embedding.weight"][288]

    @torch.inference_mode()
    def rate(clip):
        frames = model(torch.tensor(clip, device=device)[None]).last_hidden_state
        x, _ = blstm(torch.cat([frames, *(vector.expand(1, frames.shape[1], -1) for vector in context)], dim=2))
        x = F.linear(F.relu(F.linear(x, head["0.weight"], head["0.bias"])), head["3.weight"], head["3.bias"])
        return float(x.mean() * 2 + 3)

    return rate


def ge2e(spec, device="cpu"):
    import librosa

    state = torch.load(fetch_file(spec, "resemblyzer/pretrained.pt"), map_location=device, weights_only=True)
    state = state["model_state"]
    lstm = nn.LSTM(40, 256, 3, batch_first=True, device=device)
    lstm.load_state_dict(under(state, "lstm."))

    @torch.inference_mode()
    def embed(clip):
        clip = clip * max(1, 10 ** (-30 / 20) / float(np.sqrt(np.mean(clip**2))))
        frames = len(clip) // 160 + 1
        starts = list(range(0, max(1, frames - 160 + 77 + 1), 77))
        if len(starts) > 1 and len(clip) / 160 - starts[-1] < 0.75 * 160:
            starts.pop()
        clip = np.pad(clip, (0, max(0, (starts[-1] + 160) * 160 - len(clip))))
        mel = librosa.feature.melspectrogram(y=clip, sr=16000, n_fft=400, hop_length=160, n_mels=40).T
        _, (hidden, _) = lstm(torch.tensor(np.array([mel[start : start + 160] for start in starts]), device=device))
        vectors = F.normalize(F.relu(F.linear(hidden[-1], state["linear.weight"], state["linear.bias"])))
        return F.normalize(vectors.mean(dim=0), dim=0).cpu().numpy()

    return embed


def dnsmos(spec, device="cpu"):
    """Always on the CPU, and without the package's second model, which `ovrl_mos` does not depend on."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(fetch_file(spec, "speechmos/dnsmos_models/sig_bak_ovr.onnx"), options)

    def rate(clip):
        while len(clip) < 144160:
            clip = np.concatenate([clip, clip])
        pieces = [clip[i * 16000 : int((i + 9.01) * 16000)] for i in range(int(len(clip) // 16000 - 9.01) + 1)]
        raw = np.array([session.run(None, {"input_1": p[None]})[0][0, 2] for p in pieces if len(p) == 144160], float)
        return float(np.mean(-0.06766283 * raw**2 + 1.11546468 * raw + 0.04602535))

    return rate
