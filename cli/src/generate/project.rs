//! The package that the tests are for, the crate that they test, and what they can use.

use super::options::GenerateOptions;
use crate::cargo::output_of;
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Deserialize)]
struct WorkspaceMetadata {
    packages: Vec<Package>,
    workspace_members: Vec<String>,
    resolve: Resolution,
    workspace_root: PathBuf,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Resolution {
    root: Option<String>,
    nodes: Vec<ResolvedPackage>,
}

#[derive(Deserialize)]
struct ResolvedPackage {
    id: String,
    deps: Vec<ResolvedEdge>,
}

#[derive(Deserialize)]
struct ResolvedEdge {
    name: String,
    pkg: String,
}

#[derive(Clone, Deserialize)]
pub(super) struct Package {
    id: String,
    pub(super) name: String,
    pub(super) version: String,
    pub(super) edition: String,
    /// One in a folder has none.
    pub(super) source: Option<String>,
    pub(super) manifest_path: PathBuf,
    features: BTreeMap<String, Vec<String>>,
    targets: Vec<PackageTarget>,
}

#[derive(Clone, Deserialize)]
struct PackageTarget {
    name: String,
    kind: Vec<String>,
}

impl Package {
    pub(super) fn library(&self) -> Option<String> {
        let is_library = |it: &&PackageTarget| {
            it.kind.iter().any(|it| matches!(&**it, "lib" | "rlib" | "dylib"))
        };
        Some(self.targets.iter().find(is_library)?.name.replace('-', "_"))
    }

    pub(super) fn specification(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }
}

/// A crate that an integration test can name.
#[derive(Clone)]
pub(super) struct Dependency {
    /// Its name in code.
    pub(super) name: String,
    pub(super) package: Package,
    pub(super) features: BTreeSet<String>,
}

pub(super) struct HostProject {
    metadata: WorkspaceMetadata,
    /// The package that gets the file.
    pub(super) host: Package,
    pub(super) tested: Dependency,
    /// They include the host's own library.
    pub(super) dependencies: Vec<Dependency>,
    /// The options of cargo that give them their features.
    pub(super) feature_options: Vec<String>,
}

pub(super) fn cargo(subcommand: &str, manifest: Option<&Path>) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args([subcommand, "--quiet"]);
    command.args(manifest.into_iter().flat_map(|it| ["--manifest-path".as_ref(), it]));
    command
}

impl HostProject {
    pub(super) fn find(options: &GenerateOptions) -> Result<Self> {
        let mut command = cargo("metadata", options.manifest_path.as_deref());
        let config = cargo_config2::Config::load().context("cannot read cargo's configuration")?;
        command.args(["--format-version=1", "--filter-platform", config.host_triple()?]);
        // Whose features they are is not known yet, and they may bring in optional dependencies.
        command.args(
            (options.all_features || !options.features.is_empty()).then_some("--all-features"),
        );
        let metadata = serde_json::from_slice::<WorkspaceMetadata>(&output_of(
            &mut command,
            "cargo cannot read this project",
        )?);
        let metadata = metadata.context("cannot read `cargo metadata`")?;
        let (host, name, tested) = metadata.host_and_tested(options.package.as_deref())?;
        ensure!(
            tested.library().is_some(),
            "`{}` has no library, so a test cannot use its types",
            tested.name
        );
        ensure!(
            host.edition != "2015",
            "`{}` is of edition 2015, and the tests need 2018 or later",
            host.name
        );

        let features =
            options.features.iter().flat_map(|it| it.split([',', ' '])).filter(|it| !it.is_empty());
        let features = features.map(|it| {
            match host.features.contains_key(it) || !tested.features.contains_key(it) {
                true => it.to_owned(),
                false if tested.library().is_some_and(|it| it == name) => {
                    format!("{}/{it}", tested.name)
                }
                false => format!("{name}/{it}"),
            }
        });
        let features = Vec::from_iter(features).join(",");
        let feature_options = [
            (!features.is_empty()).then(|| format!("--features={features}")),
            options.all_features.then(|| "--all-features".into()),
            options.no_default_features.then(|| "--no-default-features".into()),
        ];
        let feature_options = Vec::from_iter(feature_options.into_iter().flatten());
        let dependencies = metadata.dependencies(host, &feature_options)?;
        ensure!(
            dependencies.iter().any(|it| it.name == "threadcheck"),
            "`{}` lacks the dev-dependency `threadcheck`, which the tests are written with; add it with \
             `cargo add --dev --path path/to/threadcheck/threadcheck`",
            host.name
        );
        let found = dependencies.iter().find(|it| it.package.id == tested.id).cloned();
        let tested = found.with_context(|| {
            format!(
                "the tests of `{}` cannot use `{}` with these features, on this platform",
                host.name, tested.name
            )
        })?;
        Ok(Self { host: host.clone(), tested, dependencies, feature_options, metadata })
    }

    pub(super) fn workspace_root(&self) -> &Path {
        &self.metadata.workspace_root
    }

    pub(super) fn target_dir(&self) -> &Path {
        &self.metadata.target_directory
    }

    /// The nearest package with this library, among the tested one and what it depends on.
    pub(super) fn package_of(&self, library: &str) -> Option<&Package> {
        let (mut queue, mut seen) = (VecDeque::from([&self.tested.package]), BTreeSet::new());
        while let Some(package) = queue.pop_front() {
            if package.library().is_some_and(|it| it == library) {
                return Some(package);
            }
            queue.extend(
                self.metadata.edges(package).map(|it| it.1).filter(|it| seen.insert(&it.id)),
            );
        }
        None
    }
}

impl WorkspaceMetadata {
    fn package(&self, id: &str) -> Option<&Package> {
        self.packages.iter().find(|it| it.id == id)
    }

    /// The libraries that a package may name: its own, and those of its dependencies.
    fn edges<'a>(&'a self, package: &'a Package) -> impl Iterator<Item = (String, &'a Package)> {
        let edges =
            self.resolve.nodes.iter().filter(|it| it.id == package.id).flat_map(|it| &it.deps);
        let others = edges
            .filter(|it| it.pkg != package.id)
            .filter_map(|it| Some((it.name.clone(), self.package(&it.pkg)?)));
        package.library().map(|it| (it, package)).into_iter().chain(others)
    }

    /// The package that gets the file, its name for the crate to test, and that crate.
    fn host_and_tested(&self, wanted: Option<&str>) -> Result<(&Package, String, &Package)> {
        let root = self.resolve.root.as_deref().and_then(|it| self.package(it));
        let Some(wanted) = wanted else {
            let root =
                root.context("this workspace has no package of its own; name a member with `-p`")?;
            return Ok((root, root.library().unwrap_or_default(), root));
        };
        let is_named = |it: &Package| {
            it.name.replace('-', "_") == wanted.replace('-', "_") || it.specification() == wanted
        };
        if let Some(root) = root {
            let mut edges =
                Vec::from_iter(self.edges(root).filter(|it| it.0 == wanted.replace('-', "_")));
            if edges.is_empty() {
                edges.extend(self.edges(root).filter(|it| is_named(it.1)));
            }
            match &edges[..] {
                [] => {}
                [(name, tested)] => return Ok((root, name.clone(), tested)),
                _ => bail!(
                    "`{}` depends on several versions of `{wanted}`; name one as `{wanted}@VERSION`",
                    root.name
                ),
            }
        }
        let member =
            self.workspace_members.iter().filter_map(|it| self.package(it)).find(|it| is_named(it));
        let member = member.with_context(|| {
            format!("`{wanted}` is neither a dependency of the current package nor a member of its workspace")
        })?;
        Ok((member, member.library().unwrap_or_default(), member))
    }

    /// Only `cargo tree` says which features the tests of one package get.
    fn dependencies(&self, host: &Package, feature_options: &[String]) -> Result<Vec<Dependency>> {
        let mut command = cargo("tree", Some(&host.manifest_path));
        command.args(["--package", &host.specification(), "--edges=normal,dev", "--depth=1"]);
        command.args(["--prefix=none", "--color=never", "--format={f}|{p} "]).args(feature_options);
        let tree = output_of(&mut command, "cargo cannot resolve these features")?;
        let tree = String::from_utf8_lossy(&tree);
        let dependency = |(name, package): (String, &Package)| {
            let start = format!("{} v{} ", package.name, package.version);
            let (features, _) = tree
                .lines()
                .filter_map(|it| it.split_once('|'))
                .find(|it| it.1.starts_with(&start))?;
            let features =
                features.split(',').filter(|it| !it.is_empty()).map(String::from).collect();
            Some(Dependency { name, package: package.clone(), features })
        };
        Ok(self.edges(host).filter_map(dependency).collect())
    }
}
