//! A directed graph over numbered nodes, for blocks and for calls. Nothing here recurses.

#[derive(Debug, Default)]
pub struct Graph {
    /// Where each node's edges end in `targets`.
    ends: Vec<u32>,
    targets: Vec<u32>,
}

/// What a search from node 0 finds.
pub struct Components {
    /// The nodes that it reaches, each after its successors except around a cycle.
    pub postorder: Vec<u32>,
    /// For every node, whether it is reached and lies on a cycle.
    pub is_cyclic: Vec<bool>,
}

impl Graph {
    /// Adds the next node.
    pub fn push(&mut self, successors: impl IntoIterator<Item = u32>) {
        self.targets.extend(successors);
        self.ends.push(self.targets.len() as u32);
    }

    pub fn from(&self, node: u32) -> &[u32] {
        let start = node
            .checked_sub(1)
            .map_or(0, |before| self.ends[before as usize]);
        &self.targets[start as usize..self.ends[node as usize] as usize]
    }

    pub fn reversed(&self) -> Self {
        let mut ends = vec![0; self.ends.len()];
        for &target in &self.targets {
            ends[target as usize] += 1;
        }
        // Each entry first holds its node's start, and reaches its end as the edges are placed.
        let mut total = 0;
        for end in &mut ends {
            total += std::mem::replace(end, total);
        }
        let mut targets = vec![0; self.targets.len()];
        for node in 0..self.ends.len() as u32 {
            for &target in self.from(node) {
                targets[ends[target as usize] as usize] = node;
                ends[target as usize] += 1;
            }
        }
        Self { ends, targets }
    }

    /// Tarjan's search for strongly connected components.
    pub fn components(&self) -> Components {
        const UNSEEN: u32 = 0;
        const DONE: u32 = u32::MAX;
        let count = self.ends.len();
        let mut found = Components {
            postorder: Vec::with_capacity(count),
            is_cyclic: vec![false; count],
        };
        // The lowest height of `open` that each node is known to reach.
        let mut lowest = vec![UNSEEN; count];
        let mut open = Vec::new();
        let mut path = Vec::new();
        let mut entering = (count > 0).then_some(0);
        loop {
            if let Some(node) = entering.take() {
                open.push(node);
                lowest[node as usize] = open.len() as u32;
                path.push((node, open.len(), self.from(node)));
            }
            let Some((node, height, edges)) = path.last_mut() else {
                return found;
            };
            let (node, height) = (*node as usize, *height);
            match edges.first() {
                Some(&next) if lowest[next as usize] == UNSEEN => entering = Some(next),
                Some(&next) => {
                    found.is_cyclic[node] |= lowest[next as usize] != DONE;
                    lowest[node] = lowest[node].min(lowest[next as usize]);
                    *edges = &edges[1..];
                }
                None => {
                    if lowest[node] as usize == height {
                        for member in open.drain(height - 1..) {
                            lowest[member as usize] = DONE;
                        }
                    }
                    found.postorder.push(node as u32);
                    path.pop();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// The nodes at the end of one edge or more from `start`.
    fn beyond(graph: &Graph, start: u32) -> Vec<u32> {
        let (mut seen, mut pending) = (Vec::new(), graph.from(start).to_vec());
        while let Some(node) = pending.pop() {
            if !seen.contains(&node) {
                seen.push(node);
                pending.extend(graph.from(node));
            }
        }
        seen
    }

    proptest::proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn searches_agree_with_their_definitions(edges in vec(vec(0..12_u32, 0..3), 12)) {
            let mut graph = Graph::default();
            edges.into_iter().for_each(|successors| graph.push(successors));
            let (found, reversed) = (graph.components(), graph.reversed());
            let position = |node| found.postorder.iter().position(|&other| other == node);
            for node in 0..12 {
                let is_reached = node == 0 || beyond(&graph, 0).contains(&node);
                let is_cyclic = is_reached && beyond(&graph, node).contains(&node);
                assert_eq!(position(node).is_some(), is_reached);
                assert_eq!(found.is_cyclic[node as usize], is_cyclic);
                for next in 0..12 {
                    let is_edge = graph.from(node).contains(&next);
                    assert_eq!(reversed.from(next).contains(&node), is_edge);
                    if is_edge && is_reached && !is_cyclic {
                        assert!(position(next) < position(node));
                    }
                }
            }
        }
    }
}
