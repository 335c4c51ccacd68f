//! The parts of the builder that Lin and STM have in common.

/// Implements them for `Test<S, C>`, or with the argument `[M]` for `Test<S, M, C>`. It takes an
/// example for each method, since those of Lin and STM differ.
///
/// The type needs the fields `definition`, `reminder` and `types`, and the module must import
/// `PhantomData`, and all of [`internal`](crate::internal).
#[doc(hidden)]
#[macro_export]
macro_rules! shared_builder {
    (
        [$($model:ident)?],
        $(#[$role:meta])+ role,
        $(#[$invariant:meta])+ invariant,
        $(#[$unblock:meta])+ unblock,
        $(#[$cleanup:meta])+ cleanup,
        $(#[$handles:meta])+ handles,
        $(#[$first:meta])+ first,
        $(#[$second:meta])+ second,
        $(#[$cloned:meta])+ cloned,
        $(#[$consuming:meta])+ consuming,
        $(#[$using:meta])+ using,
        $(#[$taking:meta])+ taking,
        $(#[$reading:meta])+ reading,
        $(#[$changing:meta])+ changing,
        $(#[$tokio:meta])+ tokio,
    ) => {
        impl<S, $($model,)? C> Test<S, $($model,)? C> {
            #[track_caller]
            pub(crate) fn begin(definition: Definition) -> Self {
                Self { definition, reminder: Reminder::at_caller(), types: PhantomData }
            }

            pub(crate) fn settings(&mut self) -> &mut Settings {
                &mut self.definition.search_settings
            }

            pub(crate) fn into_setup(self) -> Setup {
                self.reminder.dismiss();
                into_setup(self.definition)
            }

            pub(crate) fn with_access<D>(self) -> Test<S, $($model,)? D> {
                Test { definition: self.definition, reminder: self.reminder, types: PhantomData }
            }
        }

        /// # Roles, handles and hooks of a shared structure
        impl<S: 'static, $($model,)? C: Sharing<S>> Test<S, $($model,)? C> {
            /// Starts a role, which is a kind of thread. `threads` says how many threads of this
            /// kind a scenario has, as a number or a range.
            ///
            /// The operations that follow are called only by those threads. Operations that come
            /// before the first role are called by any thread.
            ///
            $(#[$role])+
            #[track_caller]
            pub fn role(mut self, name: &str, threads: impl Into<Count>) -> Test<S $(, $model)?> {
                self.definition.add_role(name, threads.into());
                self.with_access()
            }

            /// Adds an invariant: `holds` must be true of the structure at the end of each
            /// execution in which every call returned. If it is false, the report gives `name`.
            ///
            $(#[$invariant])+
            pub fn invariant(
                mut self,
                name: &str,
                holds: impl Fn(&S) -> bool + Send + Sync + 'static,
            ) -> Self {
                let holds = Box::new(move |structure: &_| holds(cast(structure)));
                self.definition.subject().invariants.push((name.to_owned(), holds));
                self
            }

            /// Says how to free the calls that are rightly still waiting at the end of an
            /// execution, so that their threads can be used again. Closing a queue is a typical
            /// `action`.
            ///
            /// It is needed only if neither dropping the handles nor calling another operation
            /// frees them.
            ///
            $(#[$unblock])+
            pub fn unblock(mut self, action: impl Fn(&S) + Send + Sync + 'static) -> Self {
                self.definition.subject().unblock = Some(Box::new(move |it| action(cast(it))));
                self
            }

            /// Runs `action` on each structure just before it is dropped. Use it to undo what a
            /// drop would leave behind, such as files or the contents of a static.
            ///
            $(#[$cleanup])+
            pub fn cleanup(mut self, action: impl Fn(&S) + Send + Sync + 'static) -> Self {
                self.definition.subject().cleanup = Some(Box::new(move |it| action(cast(it))));
                self
            }
        }

        impl<S: 'static $(, $model)?> Test<S $(, $model)?> {
            /// Gives each thread a handle, which is a value of its own that `make` makes from the
            /// structure. The operations that follow get `(&S, &mut H)`, so they can call methods
            /// of the handle that take `&mut self`.
            ///
            /// After [`role`](Self::role), only the threads of that role get one. A handle is made,
            /// used and dropped on one thread, so it need not be `Send`.
            ///
            $(#[$handles])+
            pub fn handles<H: 'static>(
                mut self,
                make: impl Fn(&S) -> H + Send + Sync + 'static,
            ) -> Test<S, $($model,)? WithHandle<S, H>> {
                let make = ::std::sync::Arc::new(move |it: &_| Box::new(make(cast(it))) as _);
                let role = *self.definition.role.get_or_insert(0);
                self.definition.roles[role].handle = HandleSource::Derived(make);
                self.with_access()
            }
        }

        /// # The ends of a pair
        impl<A, B, $($model,)? C> Test<Pair<A, B>, $($model,)? C> {
            /// Turns to the first end of a [`pair`](Self::pair). The operations that follow get
            /// `&mut A`, and only the thread that owns this end calls them. Reports name that
            /// thread by `role`.
            ///
            $(#[$first])+
            pub fn first(mut self, role: &str) -> Test<Pair<A, B>, $($model,)? End<A>> {
                self.definition.end(0, role);
                self.with_access()
            }

            /// Turns to the second end of a [`pair`](Self::pair). The operations that follow get
            /// `&mut B`, and only the thread that owns this end calls them. Reports name that
            /// thread by `role`.
            ///
            $(#[$second])+
            pub fn second(mut self, role: &str) -> Test<Pair<A, B>, $($model,)? End<B>> {
                self.definition.end(1, role);
                self.with_access()
            }
        }

        impl<S, $($model,)? H> Test<S, $($model,)? End<H>> {
            /// Gives the current end to several threads instead of one, each of which owns a clone.
            /// `threads` says how many, as a number or a range.
            ///
            $(#[$cloned])+
            #[track_caller]
            pub fn cloned(mut self, threads: impl Into<Count>) -> Self
            where
                H: Clone + Send + 'static,
            {
                let role = self.definition.current_role("cloned");
                role.threads = threads.into().within("cloned", 1..=MAX_THREADS);
                role.handle = HandleSource::End(Some(|end| Box::new(cast::<H>(end).clone())));
                self
            }
        }

        /// # What the next operation gets
        impl<S, $($model,)? C: Access> Test<S, $($model,)? C> {
            /// Makes the next operation take its thread's handle by value, as a method that takes
            /// `self` does. The handle is what [`handles`](Self::handles) made, or an end of a
            /// [`pair`](Self::pair).
            ///
            /// No later call on that thread needs the handle.
            ///
            $(#[$consuming])+
            pub fn consuming(mut self) -> Test<S, $($model,)? C::Owned>
            where
                C: Owning,
            {
                self.definition.next.handle = HandleUse::Consumed;
                self.with_access()
            }

            /// Passes an id to the next operation, beside its usual first parameter. An id is a
            /// value that the structure chose in an earlier call, such as a key: see
            /// [`giving`](Self::giving).
            ///
            /// If that earlier call gave no id, this call is skipped.
            ///
            $(#[$using])+
            #[track_caller]
            pub fn using<V: 'static, N: 'static>(
                mut self,
                ids: &Ids<V, N>,
            ) -> Test<S, $($model,)? Using<C, V, N>> {
                self.definition.using(ids.into());
                self.with_access()
            }

            /// Works like [`using`](Self::using), but the next operation uses the id up. No other
            /// call uses that id afterwards or meanwhile, and the structure may give it out again.
            ///
            $(#[$taking])+
            #[track_caller]
            pub fn taking<V: 'static, N: 'static>(
                mut self,
                ids: &Ids<V, N>,
            ) -> Test<S, $($model,)? Using<C, V, N>> {
                self.definition.next.takes = true;
                self.using(ids)
            }

            /// Passes `&T` to the next operation, beside its usual first parameter. The reference
            /// comes from a guard that the thread got in an earlier call and still holds: see
            /// [`holding`](Self::holding).
            ///
            /// That call must have wrapped the guard in `hold_ref` or `hold_mut`.
            ///
            $(#[$reading])+
            #[track_caller]
            pub fn reading<T: 'static>(
                mut self,
                guards: &Guards<T>,
            ) -> Test<S, $($model,)? Reading<C, T>> {
                self.definition.using(guards.into());
                self.with_access()
            }

            /// Works like [`reading`](Self::reading), but passes `&mut T`. The guard must have been
            /// wrapped in `hold_mut`.
            ///
            $(#[$changing])+
            #[track_caller]
            pub fn changing<T: 'static>(
                mut self,
                guards: &Guards<T>,
            ) -> Test<S, $($model,)? Changing<C, T>> {
                self.definition.using(guards.into());
                self.with_access()
            }
        }

        /// # An async runtime
        #[cfg(feature = "tokio")]
        impl<S, $($model,)? C> Test<S, $($model,)? C> {
            /// Gives each execution a tokio runtime of its own, so that the constructor, the calls
            /// and the destructors can use `tokio::spawn`, timers and I/O. It needs the feature
            /// `tokio`.
            ///
            /// The runtime has one worker thread, which is scheduled like the threads that make the
            /// calls. Its tasks run until they all wait before invariants are checked. In Lin they
            /// also do so after each call of the specification.
            ///
            $(#[$tokio])+
            pub fn tokio(mut self) -> Self {
                self.definition.use_tokio();
                self
            }
        }
    };
}
