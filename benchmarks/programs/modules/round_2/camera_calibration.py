"""Checkerboard reprojection error for a pinhole camera with Brown-Conrady distortion."""
import numpy as np


def rodrigues(rvec: np.ndarray) -> np.ndarray:
    angle = np.linalg.norm(rvec)
    if angle < 1e-12:
        return np.identity(3)
    kx, ky, kz = rvec / angle
    K = np.array([[0, -kz, ky], [kz, 0, -kx], [-ky, kx, 0]])
    return np.identity(3) + np.sin(angle) * K + (1 - np.cos(angle)) * K.dot(K)


def distort(xy: np.ndarray, coeffs: np.ndarray) -> np.ndarray:
    k1, k2, p1, p2 = coeffs
    x, y = xy.T
    r2 = (xy**2).sum(1)
    radial = 1 + r2 * (k1 + k2 * r2)
    return np.stack([x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
                     y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y], axis=-1)


def project(points, pose, intrinsics, coeffs):
    extrinsic = np.eye(4)
    extrinsic[:3, :3] = rodrigues(pose[:3])
    extrinsic[:3, 3] = pose[3:]
    cam = np.c_[points, np.ones(len(points))] @ extrinsic.T
    assert np.all(cam[:, 2] > 0), "board is behind the camera"
    return distort(cam[:, :2] / cam[:, 2:3], coeffs) * intrinsics[:2] + intrinsics[2:]


def objective(x, board, corners, visible, cauchy_scale=2.0):
    x = np.asarray(x, dtype=np.float64)
    intrinsics, coeffs, poses = x[:4], x[4:8], x[8:].reshape(-1, 6)
    errors = []
    for pose, detected, mask in zip(poses, corners, visible):
        delta = project(board[mask], pose, intrinsics, coeffs) - detected[mask]
        errors.append(np.linalg.norm(delta, axis=1))
    errors = np.concatenate(errors)
    return cauchy_scale**2 * np.log1p((errors / cauchy_scale) ** 2).mean()


def inputs():
    rng = np.random.default_rng(2000)
    board = np.zeros((20, 3))
    board[:, :2] = 0.04 * np.mgrid[0:5, 0:4].T.reshape(-1, 2)
    intrinsics = np.array([810.0, 805.0, 322.0, 238.0])
    coeffs = np.array([-0.22, 0.08, 1e-3, -6e-4])
    poses = np.hstack([rng.normal(0, 0.3, (3, 3)), rng.normal([-0.08, -0.06, 0.5], 0.03, (3, 3))])
    corners = np.array([project(board, p, intrinsics, coeffs) for p in poses])
    corners += rng.normal(0, 0.3, corners.shape)
    x = np.concatenate([intrinsics, coeffs, poses.ravel()])
    return x * rng.normal(1, 0.004, x.size), board, corners, rng.random((3, 20)) > 0.1
