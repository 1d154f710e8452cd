# frozen_string_literal: true

require "json"
require "msgpack"
require "open3"
require "zlib"

RSpec.describe "exported formats, as other tools read them", :once, :tmpdir do
  let(:fixture) { File.expand_path("../fixtures/formats/version-1.msgpack", __dir__) }
  let(:profile) { Pf2c::Profile.load(fixture) }

  def output_of(*command)
    output, errors, status = Open3.capture3(*command)
    expect([status.success?, errors]).to eq([true, ""])
    output.force_encoding("UTF-8")
  end

  def read_with(script, path) = JSON.parse(output_of("node", "#{__dir__}/../support/readers/#{script}.mjs", path))

  # {[name, file, first line] => [self, total]}, in the metric's own unit.
  def our_costs(metric)
    scale = metric == "object-bytes" ? 1 : 1000
    profile.top(metric:, limit: nil).to_h do |row|
      [[row.name, row.file.to_s, row.line.to_i], [row.self, row.total].map { (_1 * scale).round }]
    end
  end

  # The same from pairs of a weight and a stack, leaf first.
  def costs_of(stacks)
    stacks.each_with_object(Hash.new { |all, key| all[key] = [0, 0] }) do |(weight, stack), costs|
      next if weight.zero?

      costs[stack.first][0] += weight
      stack.uniq.each { costs[_1][1] += weight }
    end
  end

  describe "pprof" do
    let(:read) { profile.write("out.pb.gz").then { read_with("pprof", "out.pb.gz") } }

    def wall_tagged(tag) = read["samples"].select { _1["labels"].include?(tag) }.sum { _1["values"][1] } / 1000

    def wall_filtered(*flags)
      command = [RbConfig.ruby, "-I#{__dir__}/../../lib", "#{__dir__}/../../exe/pf2c", "report"]
      output_of(*command, "--format", "collapsed", *flags, fixture).lines.sum { _1[/\d+$/].to_i }
    end

    it "has our costs in every metric" do
      expect(read).to include("default" => "wall", "period" => 9_000_000,
                              "types" => [%w[cpu nanoseconds], %w[wall nanoseconds], %w[alloc_space bytes],
                                          %w[gvl_delay nanoseconds], %w[lock_delay nanoseconds]])
      scales = { "cpu" => 1000, "wall" => 1000, "object-bytes" => 1, "gvl-delay" => 1000 }
      scales.each_with_index do |(metric, scale), column|
        stacks = read["samples"].map { |row| [row["values"][column] / scale, row["stack"].map { _1.first(3) }] }
        expect(costs_of(stacks)).to eq(our_costs(metric))
      end
    end

    it "has tags that select what our filters do" do
      tags = read["samples"].flat_map { _1["labels"] }
      expect(tags.map(&:first).uniq).to include("thread", "tid", "pid", "state", "class", "route")
      route = tags.find { |key, value| key == "route" && value.match?(/\A\w+\z/) }
      pid = tags.assoc("pid")
      expect(wall_tagged(route)).to eq(wall_filtered("--label", route.join("="))).and be_positive
      expect(wall_tagged(pid)).to eq(wall_filtered("--pid", pid.last)).and be_positive
    end
  end

  describe "for memory and I/O" do
    include ReportCommands

    let(:leak) { LeakProfile.write }
    let(:live) { 40_000 + (2 * (2**20)) }

    def totals(read) = read["types"].zip(read["samples"].map { _1["values"] }.transpose.map(&:sum)).map(&:flatten)

    it "pprof has Go's names and units, and classes" do
      Pf2c::Profile.load(leak).write("out.pb.gz")
      read = read_with("pprof", "out.pb.gz")

      expect(totals(read)).to eq(
        [["cpu", "nanoseconds", 10**9], ["alloc_objects", "count", 11_000], ["alloc_space", "bytes", 440_000],
         ["inuse_objects", "count", 1000], ["inuse_object_space", "bytes", 40_000], ["malloc_calls", "count", 10],
         ["malloc_space", "bytes", 10 * (2**20)], ["inuse_malloc_space", "bytes", 2 * (2**20)],
         ["inuse_space", "bytes", live], ["io_calls", "count", 10], ["io_bytes", "bytes", 5000],
         ["io_time", "nanoseconds", 300_000_000]]
      )
      expect(read["samples"].filter_map { _1["labels"].to_h["class"] }.uniq).to eq(%w[String Array malloc read])
    end

    it "speedscope, callgrind and collapsed have each metric in its own unit" do
      { "live-bytes" => ["bytes", "live_bytes", live], "objects" => ["none", "objects", 11_000],
        "io-time" => ["microseconds", "io_time_us", 300_000] }.each do |metric, (unit, event, total)|
        speedscope, callgrind, collapsed = %w[speedscope callgrind collapsed].map do |format|
          shown_by("report", "-f", format, "-m", metric, leak)
        end

        expect(JSON.parse(speedscope)["profiles"]).to match([include("unit" => unit, "endValue" => total)])
        expect(callgrind).to include("\nevents: #{event} ", "\nsummary: #{total} ")
        expect(collapsed.lines.sum { Integer(_1[/\d+$/]) }).to eq(total)
      end
    end
  end

  it "gives pprof and callgrind the library of a native frame" do
    column = ChunkFile.method(:pack_column)
    body = {
      id: [1, 0, 0], clock: [0, 0], process: { key: 1, pid: 1, end: 9 },
      strings: { first: 1, count: 3, text: %w[work memcpy /lib/libc.so.6] },
      frames: { first: 1, count: 2, name: column[1, 2], category: column[1, 7], library: column[0, 3] },
      nodes: { first: 1, count: 2, frame: column[1, 2] },
      samples: { count: 1, threads: [1], node: column[2], weights: [["cpu", "microseconds", 0, column[9]]] }
    }
    File.binwrite("native.msgpack", ChunkFile.chunk(body))
    Pf2c::Profile.load("native.msgpack").write("out.pb.gz").write("callgrind.out")

    expect(read_with("pprof", "out.pb.gz").dig("samples", 0, "stack").map { _1.values_at(0, 4) })
      .to eq([%w[memcpy /lib/libc.so.6], ["work", ""]])
    expect(output_of("callgrind_annotate", "--auto=no", "callgrind.out")).to include("memcpy [/lib/libc.so.6]")
  end

  describe "speedscope" do
    it "fits the schema, and has our costs" do
      profile.write("out.speedscope.json")
      expect(read_with("speedscope", "out.speedscope.json")).to eq([])

      read = JSON.parse(File.read("out.speedscope.json", encoding: "UTF-8"))
      frames = read["shared"]["frames"].map { [_1["name"], _1["file"].to_s, _1["line"].to_i] }
      samples = read["profiles"].flat_map { _1["weights"].zip(_1["samples"]) }
      stacks = samples.map { |weight, stack| [weight, frames.values_at(*stack.reverse)] }
      expect(costs_of(stacks)).to eq(our_costs("wall"))
      expect(read["profiles"].map { _1["endValue"] }).to eq(read["profiles"].map { _1["weights"].sum })
    end
  end

  describe "callgrind" do
    def annotated(event, inclusive)
      output = output_of("callgrind_annotate", "--auto=no", "--threshold=100", "--show-percs=no", "--show=#{event}",
                         "--inclusive=#{inclusive}", "callgrind.out")
      output.scan(/^ *([\d,]+) +(.+:.+|PROGRAM TOTALS)$/).to_h { |cost, name| [name, cost.delete(",").to_i] }
    end

    def printed(name, file) = "#{file.empty? ? "???" : file}:#{name}".gsub(/[\n\t]/) { format("\\x%02X", _1.ord) }

    { "wall" => "wall_us", "cpu" => "cpu_us", "object-bytes" => "object_bytes" }.each do |metric, event|
      it "has our own and inclusive #{metric}, recursion included" do
        profile.write("callgrind.out")
        own, inclusive = %w[no yes].map { annotated(event, _1) }
        ours = our_costs(metric).transform_keys { |name, file| printed(name, file) }

        expect(own.keys).to include(end_with("'2")) if metric == "wall"
        expect(ours.to_h { |name, _| [name, [own[name].to_i + own["#{name}'2"].to_i, inclusive[name]]] }).to eq(ours)
        expect([own["PROGRAM TOTALS"], inclusive["???:[all]"]]).to all(eq(ours.values.sum(&:first)))
      end
    end
  end
end
