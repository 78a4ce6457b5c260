//! Running replicates, resuming, and merging shards.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use polyad::io::Staged;
use polyad::search::random_stream;
use rayon::prelude::*;

use super::findings::Findings;
use super::plan::{Plan, Shard};
use super::records::{Case, Entry, Record};
use super::{Study, named};

const PLAN: &str = "parameters.json";
const RECORDS: &str = "records.jsonl";
const RESULT: &str = "result.csv";
const COMPARISON: &str = "comparison.csv";
const PAGE: &str = "report.html";

type Records = BTreeMap<(usize, usize), Record>;

/// Runs what is left of `plan`. A shard has no findings of its own.
pub(super) fn run(
    study: &dyn Study,
    plan: &Plan,
    folder: &Path,
    replace: bool,
) -> Result<Option<Findings>> {
    let folder = plan.shard.map_or(folder.to_owned(), |Shard { index, count }| {
        folder.join(format!("shard-{index}-of-{count}"))
    });
    let (jobs, mut records) = (plan.jobs(study.cases().len())?, claim(&folder, plan, replace)?);
    // A finished study is run again, since the code may have changed.
    if plan.shard.is_none() && records.len() == jobs.len() {
        records.clear();
    }
    write_records(&folder, &records)?;
    let log = Mutex::new(File::options().append(true).open(folder.join(RECORDS))?);
    let bar = ProgressBar::new(jobs.len() as u64)
        .with_position(records.len() as u64)
        .with_message(study.name());
    bar.set_style(ProgressStyle::with_template("{msg} {bar:40} {pos}/{len} {elapsed}")?);
    let one = |&(case, replicate): &(usize, usize)| {
        let random = &mut random_stream(plan.seed, (case as u64) << 32 | replicate as u64);
        let record = study
            .replicate(case, &plan.parameters, random)
            .with_context(|| format!("case {}, replicate {}", case + 1, replicate + 1))?;
        let entry = Entry { case, replicate, record };
        log.lock().unwrap_or_else(PoisonError::into_inner).write_all(line(&entry)?.as_bytes())?;
        bar.inc(1);
        Ok(((case, replicate), entry.record))
    };
    let left: Vec<_> = jobs.into_iter().filter(|job| !records.contains_key(job)).collect();
    // Each worker has a pool of its own. In a shared one, a replicate that waits on its fit would start others.
    let (queue, threads) = (Mutex::new(left.iter()), rayon::current_num_threads());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = |_| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()?
            .install(|| std::iter::from_fn(next).map(one).collect::<Result<Records>>())
    };
    records.extend(
        (0..threads).into_par_iter().map(work).collect::<Result<Vec<_>>>()?.into_iter().flatten(),
    );
    bar.finish_and_clear();
    write_records(&folder, &records)?;
    if plan.shard.is_some() {
        eprintln!("wrote {} records to {}", records.len(), folder.display());
        return Ok(None);
    }
    conclude(study, plan, &folder, records).map(Some)
}

/// Joins the shards in `folders` into `out`, which is by default the folder that holds the first.
pub(super) fn merge(folders: &[PathBuf], out: Option<&Path>, replace: bool) -> Result<Findings> {
    let mut shards = Vec::new();
    for folder in folders {
        let inside = fs::read_dir(folder)
            .with_context(|| format!("cannot read {}", folder.display()))?
            .flatten()
            .map(|entry| entry.path());
        for place in inside.filter(|path| path.is_dir()).chain([folder.clone()]) {
            shards.extend(read_plan(&place)?.and_then(|plan| Some((plan.shard?, plan, place))));
        }
    }
    shards.sort_by(|a, b| (a.0.index, &a.2).cmp(&(b.0.index, &b.2)));
    let (Shard { count, .. }, first, first_place) =
        shards.first().context("these folders hold no shards")?;
    let (plan, study, mut records) =
        (Plan { shard: None, ..first.clone() }, named(&first.study)?, Records::new());
    for (shard, own, place) in &shards {
        let same = shard.count == *count && Plan { shard: None, ..own.clone() } == plan;
        ensure!(same, "{} has other parameters than {}", place.display(), first_place.display());
        let (jobs, own_records) = (own.jobs(study.cases().len())?, read_records(place)?);
        ensure!(
            own_records.keys().eq(&jobs),
            "{} has {} of its {} records; run it again",
            place.display(),
            own_records.len(),
            jobs.len()
        );
        records.extend(own_records);
    }
    for index in 1..=*count {
        match shards.iter().filter(|(shard, ..)| shard.index == index).count() {
            0 => bail!("shard {index} of {count} is missing"),
            1 => {}
            times => bail!("shard {index} of {count} is given {times} times"),
        }
    }
    let out = out.or(first_place.parent()).context("name a folder with --out")?;
    claim(out, &plan, replace)?;
    write_records(out, &records)?;
    conclude(study, &plan, out, records)
}

/// Makes `folder` that of `plan`, and returns the records that it has already.
fn claim(folder: &Path, plan: &Plan, replace: bool) -> Result<Records> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let ours = [RECORDS, RESULT, COMPARISON, PAGE].map(|name| folder.join(name));
    let earlier = read_plan(folder)?;
    if earlier.as_ref() == Some(plan) {
        return read_records(folder);
    }
    let vacant = earlier.is_none() && !ours.iter().any(|file| file.exists());
    ensure!(
        vacant || replace,
        "{} holds a run with other parameters; choose another folder, or add --force",
        folder.display()
    );
    ours.iter().filter(|file| file.exists()).try_for_each(fs::remove_file)?;
    write(&folder.join(PLAN), &serde_json::to_string_pretty(plan)?)?;
    Ok(Records::new())
}

fn read_plan(folder: &Path) -> Result<Option<Plan>> {
    let path = folder.join(PLAN);
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
    path.exists()
        .then(read)
        .transpose()
        .with_context(|| format!("{} is not the plan of a study", path.display()))
}

/// A line that an interruption cut short is dropped, and its replicate runs again.
fn read_records(folder: &Path) -> Result<Records> {
    let text = if folder.join(RECORDS).exists() {
        fs::read_to_string(folder.join(RECORDS))?
    } else {
        String::new()
    };
    let entries = text.lines().filter_map(|line| serde_json::from_str::<Entry>(line).ok());
    Ok(entries.map(|Entry { case, replicate, record }| ((case, replicate), record)).collect())
}

fn line(entry: &Entry) -> Result<String> {
    Ok(serde_json::to_string(entry)? + "\n")
}

fn write_records(folder: &Path, records: &Records) -> Result<()> {
    let lines = records.iter().map(|(&(case, replicate), record)| {
        line(&Entry { case, replicate, record: record.clone() })
    });
    write(&folder.join(RECORDS), &lines.collect::<Result<String>>()?)
}

fn write(path: &Path, text: &str) -> Result<()> {
    Ok(Staged::new(path, |out| Ok(out.write_all(text.as_bytes())?))?.commit()?)
}

fn conclude(study: &dyn Study, plan: &Plan, folder: &Path, records: Records) -> Result<Findings> {
    let mut cases: Vec<_> =
        study.cases().into_iter().map(|name| Case { name, records: Vec::new() }).collect();
    for ((case, _), record) in records {
        cases
            .get_mut(case)
            .context("a record belongs to no case of this study")?
            .records
            .push(record);
    }
    let mut findings = Findings {
        study: study.name(),
        about: study.about(),
        command: plan.command(),
        ..Findings::default()
    };
    study.conclude(&cases, &mut findings);
    let comparison = findings.cells();
    for (name, rows) in [
        (COMPARISON, &comparison),
        (RESULT, if findings.layout.is_empty() { &comparison } else { &findings.layout }),
    ] {
        let mut writer = csv::Writer::from_writer(Vec::new());
        rows.iter().try_for_each(|row| writer.write_record(row))?;
        write(&folder.join(name), &String::from_utf8(writer.into_inner()?)?)?;
    }
    write(&folder.join(PAGE), &findings.page(plan.seed))?;
    Ok(findings)
}
