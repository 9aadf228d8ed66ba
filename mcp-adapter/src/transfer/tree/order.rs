//! The order in which the items of a tree are made.

/// Each index after its parent, and after those that it `needs`, unless that would be a circle.
/// `parents` has each parent before its children.
pub fn order(parents: &[Option<usize>], needs: &[Vec<usize>]) -> Vec<usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        Waiting,
        Placed,
    }
    let (mut marks, mut ordered) = (vec![Mark::New; parents.len()], Vec::new());
    for first in 0..parents.len() {
        let mut stack = vec![first];
        while let Some(&index) = stack.last().filter(|it| marks[**it] != Mark::Placed) {
            marks[index] = Mark::Waiting;
            let can_go_first = |other: &usize| {
                let mut lineage = std::iter::successors(Some(*other), |it| parents[*it]);
                marks[*other] == Mark::New && lineage.all(|it| marks[it] != Mark::Waiting)
            };
            match parents[index].iter().chain(&needs[index]).copied().find(can_go_first) {
                Some(other) => stack.push(other),
                None => {
                    marks[index] = Mark::Placed;
                    ordered.extend(stack.pop());
                }
            }
        }
    }
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_needed_comes_first_with_its_folders_and_a_circle_ends() {
        let parents = [None, Some(0), Some(0), Some(2), Some(0), Some(0)];
        let needs = [vec![1], vec![3], vec![], vec![], vec![5], vec![4]];
        assert_eq!(order(&parents, &needs), [0, 2, 3, 1, 5, 4]);
    }
}
