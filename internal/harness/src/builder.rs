//! The parts of the builder that Lin and STM have in common.

/// Implements them for `Test<S, C>`, or with the argument `M` for `Test<S, M, C>`. The type needs
/// the fields `definition`, `reminder` and `types`, and the module must import `PhantomData`, and
/// all of [`internal`](crate::internal).
#[doc(hidden)]
#[macro_export]
macro_rules! shared_builder {
    ($($model:ident)?) => {
        /// # Settings and endings
        impl<S, $($model,)? C> Test<S, $($model,)? C> {
            $crate::scenario_settings!();
            search_settings!();

            /// Gives each execution a tokio runtime of its own, so that the constructor, the calls
            /// and the destructors can use `tokio::spawn`, timers and I/O. It needs the feature
            /// `tokio`.
            ///
            /// The runtime has one worker, which is scheduled like the threads that make the calls.
            /// Its tasks run until they all wait before invariants are checked, and after each call
            /// of Lin's specification.
            #[cfg(feature = "tokio")]
            pub fn tokio(mut self) -> Self {
                self.definition.use_tokio();
                self
            }

            #[track_caller]
            fn begin(definition: Definition) -> Self {
                Self { definition, reminder: Reminder::at_caller(), types: PhantomData }
            }

            fn settings(&mut self) -> &mut Settings {
                &mut self.definition.search_settings
            }

            fn into_setup(self) -> Setup {
                self.reminder.dismiss();
                into_setup(self.definition)
            }

            fn with_access<D>(self) -> Test<S, $($model,)? D> {
                Test { definition: self.definition, reminder: self.reminder, types: PhantomData }
            }
        }

        /// # Modifiers of the last operation
        impl<S, $($model,)? C> Test<S, $($model,)? C> {
            $crate::operation_modifiers!();
        }

        /// # Roles, handles and hooks of a shared structure
        impl<S: 'static, $($model,)? C: Sharing<S>> Test<S, $($model,)? C> {
            /// Starts a kind of thread, of which a scenario has so many. The operations that
            /// follow are called only by those; the ones before the first role, by any thread.
            #[track_caller]
            pub fn role(mut self, name: &str, threads: impl Into<Count>) -> Test<S $(, $model)?> {
                self.definition.add_role(name, threads.into());
                self.with_access()
            }

            /// Checks `holds` at the end of each execution in which every call returned.
            pub fn invariant(
                mut self,
                name: &str,
                holds: impl Fn(&S) -> bool + Send + Sync + 'static,
            ) -> Self {
                let holds = Box::new(move |structure: &_| holds(cast(structure)));
                self.definition.subject().invariants.push((name.to_owned(), holds));
                self
            }

            /// Says how to free calls that are rightly still blocked at the end, such as by closing a
            /// queue. It is needed only if neither dropping handles nor another operation does it.
            pub fn unblock(mut self, action: impl Fn(&S) + Send + Sync + 'static) -> Self {
                self.definition.subject().unblock = Some(Box::new(move |it| action(cast(it))));
                self
            }

            /// Runs `action` just before each structure is dropped.
            pub fn cleanup(mut self, action: impl Fn(&S) + Send + Sync + 'static) -> Self {
                self.definition.subject().cleanup = Some(Box::new(move |it| action(cast(it))));
                self
            }
        }

        impl<S: 'static $(, $model)?> Test<S $(, $model)?> {
            /// Gives each thread of the current role, or each thread, a handle of its own. The
            /// operations that follow get `(&S, &mut H)`.
            ///
            /// A handle is made, used and dropped on one thread, so it need not be `Send`.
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
            /// Turns to the first end, and names its role. The operations that follow get `&mut A`.
            pub fn first(mut self, role: &str) -> Test<Pair<A, B>, $($model,)? End<A>> {
                self.definition.end(0, role);
                self.with_access()
            }

            /// Turns to the second end, and names its role. The operations that follow get `&mut B`.
            pub fn second(mut self, role: &str) -> Test<Pair<A, B>, $($model,)? End<B>> {
                self.definition.end(1, role);
                self.with_access()
            }
        }

        impl<S, $($model,)? H> Test<S, $($model,)? End<H>> {
            /// Gives the current end to so many threads, a clone each, instead of to one.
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
            /// The next operation takes its thread's handle by value. No call on that thread
            /// needs the handle afterwards.
            pub fn consuming(mut self) -> Test<S, $($model,)? C::Owned>
            where
                C: Owning,
            {
                self.definition.next.handle = HandleUse::Consumed;
                self.with_access()
            }

            /// The next operation also gets an id that an earlier call gave, as in
            /// `|(slab, key)| …`. If that call gave none, this one is skipped.
            #[track_caller]
            pub fn using<V: 'static, N: 'static>(
                mut self,
                ids: &Ids<V, N>,
            ) -> Test<S, $($model,)? Using<C, V, N>> {
                self.definition.using(ids.into());
                self.with_access()
            }

            /// Like [`using`](Self::using), but no other call uses that id afterwards or
            /// meanwhile, and the structure may give it out again.
            #[track_caller]
            pub fn taking<V: 'static, N: 'static>(
                mut self,
                ids: &Ids<V, N>,
            ) -> Test<S, $($model,)? Using<C, V, N>> {
                self.definition.next.takes = true;
                self.using(ids)
            }

            /// The next operation also gets `&T` through a guard that its thread holds, as in
            /// `|(_, value)| *value`.
            #[track_caller]
            pub fn reading<T: 'static>(
                mut self,
                guards: &Guards<T>,
            ) -> Test<S, $($model,)? Reading<C, T>> {
                self.definition.using(guards.into());
                self.with_access()
            }

            /// Like [`reading`](Self::reading), with `&mut T`. The guards must come from
            /// `hold_mut`.
            #[track_caller]
            pub fn changing<T: 'static>(
                mut self,
                guards: &Guards<T>,
            ) -> Test<S, $($model,)? Changing<C, T>> {
                self.definition.using(guards.into());
                self.with_access()
            }
        }
    };
}
