# frozen_string_literal: true

require "msgpack"
require "zlib"
require_relative "chunk_file"

# A profile of memory, I/O and markers whose every figure is known. In each of ten seconds, one request:
#
#   at 0.1 s  keeps 100 strings of 40 bytes for good             Cache#keep
#   at 0.2 s  makes 1,000 arrays of 40 bytes, freed at 0.7 s     Page#render
#   at 0.3 s  takes 1 MB from malloc, freed two seconds later    Page#render, in a C function
#   at 0.4 s  reads 500 bytes in 30 ms, and marks the query      Page#load
class LeakProfile
  include ChunkFile

  SECOND = 1_000_000
  MARK = 8
  QUERY = %(SELECT "</script>" FROM pages)
  METRICS = { "cpu" => "microseconds", "objects" => "objects", "object-bytes" => "bytes",
              "retained-objects" => "objects", "retained-bytes" => "bytes", "malloc-calls" => "calls",
              "malloc-bytes" => "bytes", "malloc-live-bytes" => "bytes", "live-bytes" => "bytes",
              "io-calls" => "calls", "io-bytes" => "bytes", "io-time" => "microseconds" }.freeze
  COUNTERS = { "rss" => "bytes", "profiler memory" => "bytes", "heap slots" => "count" }.freeze
  Sample = Data.define(:start, :duration, :node, :labels, :kind, :weights, :freed)

  def self.write(path = "leak.msgpack") = path.tap { File.binwrite(path, new.bytes) }

  def initialize
    @tables = Hash.new { |all, name| all[name] = {} }
    @samples = []
    @markers = []
    10.times { request(_1 * SECOND) }
  end

  def bytes
    events = { samples:, frees:, markers:, counters:, threads: table([[1, 7]], :serial, :tid) }
    chunk({ id: [7, 0, 0], clock: [1_700_000_000_000_000, 0], process:, **events,
            strings: { first: 1, count: @tables[:strings].size, text: @tables[:strings].keys },
            frames: table(@tables[:frames].keys, :name, :file, :category, first: 1),
            nodes: tree(:nodes, :frame, :line), labels: tree(:labels, :key, :value) })
  end

  private

  def request(start)
    @start = start
    @labels = label(:route, (start / SECOND).even? ? "/even" : "/odd")
    add(0, %w[Page#render], "", { "cpu" => 100_000 })
    add(100_000, %w[Cache#keep], "String", objects(100))
    add(200_000, %w[Page#render], "Array", objects(1000), SECOND / 2)
    add(300_000, %w[Page#render grow_buffer], "malloc", block(2**20), (2 * SECOND if start < 8 * SECOND))
    add(400_000, %w[Page#load], "read", { "io-calls" => 1, "io-bytes" => 500, "io-time" => 30_000 })
    @markers << [start, 500_000, string("request"), MARK, 0, @labels, 0]
    @markers << [start + 370_000, 30_000, string("sql"), MARK, label(:sql, QUERY), @labels, node(%w[Page#load])]
  end

  def add(offset, stack, kind, weights, life = nil)
    at = @start + offset
    @samples << Sample.new(at, weights.fetch("cpu", 0), node(stack), @labels, string(kind), weights, life&.+(at))
  end

  def objects(count)
    %w[objects retained-objects].to_h { [_1, count] }
                                .merge(%w[object-bytes retained-bytes live-bytes].to_h { [_1, count * 40] })
  end

  def block(bytes) = { "malloc-calls" => 1, **%w[malloc-bytes malloc-live-bytes live-bytes].to_h { [_1, bytes] } }

  def id(table, row) = @tables[table][row] ||= @tables[table].size + 1

  def string(text) = text.empty? ? 0 : id(:strings, text.to_s)

  def label(key, value) = id(:labels, [0, string(key), string(value)])

  def node(names)
    ["App#call", *names].reduce(0) do |parent, name|
      frame = id(:frames, name.include?("#") ? [string(name), string("/app/app.rb"), 1] : [string(name), 0, 7])
      id(:nodes, [parent, frame, name.include?("#") ? frame : 0])
    end
  end

  def table(rows, *names, **more)
    { count: rows.size, **names.zip(rows.transpose).to_h { |name, values| [name, pack_column(*values)] }, **more }
  end

  def tree(name, *) = table(@tables[name].map { |(parent, *rest), id| [id - 1 - parent, *rest] }, :parent, *, first: 1)

  def steps(values) = [0, *values].each_cons(2).map { |before, value| zigzag(value - before) }

  def process
    { key: 7, pid: 7, parent_pid: 1, start: 0, end: 10 * SECOND, command: "ruby app.rb", host: "", ruby: "",
      metric: "cpu", interval: 9000 }
  end

  # The id of each sample's allocation is its place, from one.
  def samples
    rows = [nil, *@samples].each_cons(2).map do |before, sample|
      gap = zigzag(sample.start - (before ? before.start + before.duration : 0))
      [gap, sample.duration, sample.node, sample.labels, sample.kind, zigzag(1) + 1]
    end
    weights = METRICS.map do |name, unit|
      [name, unit, 0, pack_column(*@samples.map { _1.weights.fetch(name, 0) }), name.match?(/live|retained/) ? 1 : 0]
    end
    table(rows, :gap, :duration, :node, :labels, :class, :allocation, threads: [1], weights:)
  end

  def frees
    freed = @samples.each.with_index(1).filter_map { |sample, id| [id, sample.freed] if sample.freed }
    table(freed.transpose.map { steps(_1) }.transpose, :allocation, :time)
  end

  def markers
    rows = @markers.zip(steps(@markers.map(&:first))).map { |(_start, *rest), step| [1, step, *rest] }
    table(rows, :thread, :start, :duration, :name, :category, :data, :labels, :node)
  end

  def counters
    later, first = [SECOND, 0].map { |step| [[0, zigzag(step), zigzag(2**18)], [1, 0, zigzag(2**16)], [2, 0, 2**15]] }
    table(first + (later * 9), :series, :time, :value, names: COUNTERS.map { |pair| pair.map { string(_1) } })
  end
end
