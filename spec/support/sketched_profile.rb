# frozen_string_literal: true

require "digest"
require "msgpack"
require "zlib"
require_relative "chunk_file"

# A small exact profile of one process in wall mode. Each thread's samples follow one another from the start.
# In a stack such as "main:3;Shop#run:12;sleep", a frame with a line is Ruby in `source`, and "c/malloc" is native.
class SketchedProfile
  include ChunkFile

  START = 1_700_000_000_000_000
  STATES = { running: 0, starved: 1, blocked: 2, gvl: 3 }.freeze
  CATEGORIES = { /\A\[gc/ => 5, /\A\[gvl/ => 6, /\A\[cpu/ => 0, %r{\Ac/} => 7, /:\d+\z/ => 1, // => 4 }.freeze

  def initialize(source: "/app/app.rb", pid: 100)
    @source = source
    @pid = pid
    @rows = Hash.new { |tables, name| tables[name] = {} }
    @samples = []
    @markers = []
    yield self
  end

  def add(stack, milliseconds, thread: "main", state: :running, labels: {})
    node = stack.split(";").inject(0) { |parent, text| row(:nodes, [parent, frame(text), text[/:(\d+)\z/, 1].to_i]) }
    @samples << [track(thread), STATES.fetch(state), (milliseconds * 1000).round, node, set(labels)]
  end

  # A marker around the samples that the block adds to its thread. `queued` is in milliseconds.
  def mark(name, thread: "main", labels: {}, data: {}, queued: nil)
    start = time_of(thread)
    yield
    serial = track(thread) + 1
    @markers << [start - (queued * 1000), serial, queued * 1000, string("queue"), 10, 0, set(labels)] if queued
    @markers << [start, serial, time_of(thread) - start, string(name), 8, set(data), set(labels)]
  end

  def bytes
    body = { "id" => [@pid, 0, 0], "clock" => [START, 0], "process" => process, "samples" => samples, **tables }
    body["markers"] = markers if @markers.any?
    chunk(body.merge("strings" => { "first" => 1, "count" => @rows[:strings].size, "text" => @rows[:strings].keys }))
  end

  def write(path) = path.tap { File.binwrite(path, bytes) }

  private

  def row(table, key) = @rows[table][key] ||= @rows[table].size + 1

  def string(text) = row(:strings, text.to_s)

  def track(thread) = row(:threads, string(thread)) - 1

  def set(pairs) = pairs.inject(0) { |parent, pair| row(:labels, [parent, *pair.map { string(_1) }]) }

  def time_of(thread) = @samples.sum { |own, _state, length| own == track(thread) ? length : 0 }

  def markers
    rows = @markers.zip([[0], *@markers]).map do |(start, *rest), (before)|
      [start < before ? (2 * (before - start)) - 1 : 2 * (start - before), *rest]
    end
    table(rows, "start", "thread", "duration", "name", "category", "data", "labels")
  end

  def frame(text)
    category = CATEGORIES.find { |pattern, _category| pattern.match?(text) }.last
    name = string(text.delete_prefix("c/").sub(/:\d+\z/, ""))
    place = category == 1 ? [string(@source), 1] : [0, 0]
    row(:frames, [name, *place, category, category == 7 ? string("/lib/c.so") : 0])
  end

  def table(rows, *names)
    { "count" => rows.size, **names.zip(rows.transpose).to_h { |name, column| [name, pack_column(*column)] } }
  end

  def linked(name, *columns)
    rows = @rows[name].map { |(parent, *rest), id| [id - 1 - parent, *rest] }
    table(rows, "parent", *columns).merge("first" => 1)
  end

  def process
    length = @samples.group_by(&:first).values.map { |own| own.sum { _1[2] } }.max.to_i
    { "key" => @pid, "pid" => @pid, "start" => 0, "end" => length, "parent_pid" => 1, "command" => "ruby app.rb",
      "host" => "test", "ruby" => "ruby", "metric" => "wall", "interval" => 1000 }
  end

  def tables
    digests = File.file?(@source) ? [Digest::SHA256.file(@source).digest] : []
    { "frames" => table(@rows[:frames].keys, "name", "file", "line", "category", "library").merge("first" => 1),
      "nodes" => linked(:nodes, "frame", "line"), "labels" => linked(:labels, "key", "value"),
      "sources" => table(digests.map { [string(@source)] }, "file").merge("sha256" => digests),
      "threads" => table(@rows[:threads].map { |name, id| [id, @pid + id - 1, name] }, "serial", "tid", "name") }
  end

  def samples
    cpu = @samples.map { |_thread, state, length| state.zero? ? length : 0 }
    weights = { "cpu" => cpu, "wall" => @samples.map { _1[2] } }
    table(@samples, "thread", "state", "duration", "node", "labels")
      .merge("threads" => @rows[:threads].values,
             "weights" => weights.map { |name, column| [name, "microseconds", 0, pack_column(*column)] })
  end
end
