"""Weight of the ten-bar truss with a KS-aggregated stress penalty."""
import numpy as np

E = 1.0e4      # ksi
RHO = 0.1      # lb/in^3
S_ALLOW = 25.  # ksi


def objective(areas, nodes, bars, loads, fixed, ks=20.):
    ndof = 2*len(nodes)
    K = np.zeros((ndof, ndof))
    S = np.zeros((len(bars), ndof))
    weight = 0.
    for e, (i, j) in enumerate(bars):
        d = nodes[j] - nodes[i]
        L = np.linalg.norm(d)
        c, s = d/L
        b = np.array([-c, -s, c, s])
        dofs = [2*i, 2*i+1, 2*j, 2*j+1]
        K[np.ix_(dofs, dofs)] += E*areas[e]/L*np.outer(b, b)
        S[e, dofs] = E/L*b
        weight += RHO*areas[e]*L

    free = np.setdiff1d(np.arange(ndof), fixed)
    u = np.zeros(ndof)
    u[free] = np.linalg.solve(K[free][:, free], loads[free])

    g = (S @ u/S_ALLOW)**2 - 1
    gmax = g.max()
    g_ks = gmax + np.log(np.exp(ks*(g - gmax)).sum())/ks
    return weight/1000 + 10*max(0., g_ks)**2


def inputs():
    nodes = 360.*np.array([[2, 1], [2, 0], [1, 1], [1, 0], [0, 1], [0, 0]])
    bars = [(4, 2), (2, 0), (5, 3), (3, 1), (2, 3), (0, 1), (4, 3), (5, 2), (2, 1), (3, 0)]
    loads = np.zeros(12)
    loads[[3, 7]] = -100.
    return np.array([7., 2., 7.5, 3.5, 1.5, 2., 5., 5.5, 3.8, 2.5]), nodes, bars, loads, [8, 9, 10, 11]
