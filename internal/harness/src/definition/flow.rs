//! Values that one call gives and later calls use.

use super::Definition;
use crate::erased::TypeTag;
use std::marker::PhantomData;

/// A kind of id that flows between calls, such as a slab's keys or an interner's symbols.
///
/// Ids are compared up to renaming: two must be equal exactly when the specification's are. `V`
/// is the structure's type for them and `N` the model's. Both are inferred.
pub struct Ids<V, N = V> {
    name: &'static str,
    types: PhantomData<fn(V, N)>,
}

impl<V, N> Ids<V, N> {
    /// Makes a kind of id. If `name` is `"k"`, reports call the ids `k1`, `k2` and so on.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck::{Ids, lin::Test};
    ///
    /// fn insert(slots: &mut Vec<Option<u8>>, value: u8) -> Option<usize> {
    ///     slots.push(Some(value));
    ///     Some(slots.len() - 1)
    /// }
    ///
    /// let keys = Ids::new("k");
    /// Test::new(Mutex::<Vec<Option<u8>>>::default)
    ///     .giving(&keys)
    ///     .op_with("insert", 0..4u8, |arena, v| insert(&mut arena.lock().unwrap(), v))
    ///     .using(&keys)
    ///     .op("get", |(arena, key)| arena.lock().unwrap()[key])
    /// #   .seed(1).scenarios(10).engine(threadcheck::Engine::Scheduled)
    ///     .check();
    /// ```
    pub const fn new(name: &'static str) -> Self {
        Self { name, types: PhantomData }
    }
}

/// A kind of guard that a thread holds across calls, such as a lock guard or a permit.
///
/// A guard stays on the thread that got it, and may borrow the structure. `T` is what it
/// dereferences to, if operations use that.
pub struct Guards<T = ()> {
    name: &'static str,
    target: PhantomData<fn(T)>,
}

impl<T> Guards<T> {
    /// Makes a kind of guard. If `name` is `"g"`, reports call the guards `g1`, `g2` and so on.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck::{Guards, hold, lin::Test};
    ///
    /// let guards = Guards::new("g");
    /// Test::new(Mutex::<()>::default)
    ///     .holding(&guards)
    ///     .op("try_lock", |mutex| hold(mutex.try_lock().ok()?))
    ///     .op_release(&guards)
    /// #   .seed(1).scenarios(10).engine(threadcheck::Engine::Scheduled)
    ///     .check();
    /// ```
    pub const fn new(name: &'static str) -> Self {
        Self { name, target: PhantomData }
    }
}

/// An [`Ids`] or a [`Guards`], with its types erased.
#[derive(Clone, Copy, Debug)]
pub struct ValueKind {
    pub(crate) name: &'static str,
    pub(crate) is_guard: bool,
    tag: TypeTag,
}

impl<V: 'static, N: 'static> From<&Ids<V, N>> for ValueKind {
    fn from(ids: &Ids<V, N>) -> Self {
        Self { name: ids.name, is_guard: false, tag: TypeTag::of::<Ids<V, N>>() }
    }
}

impl<T: 'static> From<&Guards<T>> for ValueKind {
    fn from(guards: &Guards<T>) -> Self {
        Self { name: guards.name, is_guard: true, tag: TypeTag::of::<Guards<T>>() }
    }
}

impl Definition {
    /// Says that the next operation gives a value of this kind.
    #[track_caller]
    pub fn giving(&mut self, kind: ValueKind) {
        self.next.gives = Some(self.register(kind));
    }

    /// Says that the next operation uses a value of this kind.
    #[track_caller]
    pub fn using(&mut self, kind: ValueKind) {
        assert!(
            self.next.needs.is_none(),
            "threadcheck: an operation can use only one earlier value, and `{}` is a second",
            kind.name
        );
        self.next.needs = Some(self.register(kind));
    }

    #[track_caller]
    fn register(&mut self, kind: ValueKind) -> usize {
        let Some(known) = self.kinds.iter().position(|known| known.name == kind.name) else {
            self.kinds.push(kind);
            return self.kinds.len() - 1;
        };
        assert!(
            self.kinds[known].tag.id == kind.tag.id,
            "threadcheck: two kinds of value are both named `{}`",
            kind.name
        );
        known
    }
}
