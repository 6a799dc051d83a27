"""Semi-supervised node classification loss of a graph attention layer followed by a GCN layer."""
import numpy as np
from scipy.special import erf, log_softmax


def gelu(x):
    return 0.5 * x * (1.0 + erf(x / np.sqrt(2.0)))


def layer_norm(h, eps=1e-5):
    return (h - h.mean(-1, keepdims=True)) / np.sqrt(h.var(-1, keepdims=True) + eps)


def segment_sum(values, index, n):
    out = np.zeros((n,) + values.shape[1:], dtype=values.dtype)
    np.add.at(out, index, values)
    return out


def attention(layer, h, src, dst):
    n = h.shape[0]
    heads, dim = layer["a_src"].shape
    z = (h @ layer["W"]).reshape(n, heads, dim)
    score = (z * layer["a_src"]).sum(-1)[src] + (z * layer["a_dst"]).sum(-1)[dst]
    score = np.where(score > 0, score, 0.2 * score)
    weight = np.exp(score - score.max(axis=0))
    weight = weight / segment_sum(weight, dst, n)[dst]
    return segment_sum(weight[..., None] * z[src], dst, n).reshape(n, -1)


def convolution(layer, h, src, dst):
    degree = np.bincount(dst, minlength=len(h))
    norm = (degree[src] * degree[dst]) ** -0.5
    return segment_sum(norm[:, None] * h[src], dst, len(h)) @ layer["W"] + layer["b"]


def objective(params, features, edge_index, labels, train_mask, weight_decay=5e-3):
    src, dst = edge_index
    h = gelu(layer_norm(attention(params["gat"], features, src, dst)))
    logp = log_softmax(convolution(params["gcn"], h, src, dst), axis=1)
    nll = -np.take_along_axis(logp, labels[:, None], axis=1)[train_mask].mean()
    return nll + weight_decay * sum(np.sum(w**2) for layer in params.values() for w in layer.values())


def inputs():
    rng = np.random.default_rng(2018)
    n = 15
    labels = np.arange(n) % 3
    A = rng.random((n, n)) < np.where(labels[:, None] == labels, 0.4, 0.05)
    edge_index = np.array(np.nonzero(A | A.T | np.eye(n, dtype=bool)))
    features = (np.eye(3, 5)[labels] + rng.normal(0, 0.6, (n, 5))).astype(np.float32)
    shapes = {"gat": {"W": (5, 6), "a_src": (2, 3), "a_dst": (2, 3)}, "gcn": {"W": (6, 3), "b": (3,)}}
    params = {name: {k: rng.normal(0, 0.4, s) for k, s in layer.items()} for name, layer in shapes.items()}
    return params, features, edge_index, labels, rng.random(n) < 0.6
