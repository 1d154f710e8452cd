# frozen_string_literal: true

# Checks every column and index of a processed profile of version 64. The Firefox Profiler's own reader checks neither.
class FirefoxStructure
  # A column's values: an index into the named list, a class, or a list of such choices.
  SHARED = {
    "stackTable" => { frame: "frameTable", prefix: ["stackTable", nil] },
    "frameTable" => { func: "funcTable", line: [1.., nil], column: nil, category: "categories", subcategory: 0,
                      address: -1, inlineDepth: 0, nativeSymbol: nil, innerWindowID: 0, originalLocation: nil },
    "funcTable" => { name: "strings", isJS: [true, false], relevantForJS: false, resource: ["resourceTable", -1],
                     source: ["sources", nil], lineNumber: [1.., nil], columnNumber: nil, originalLocation: nil },
    "resourceTable" => { name: "strings", lib: "libs", host: nil, type: 1 },
    "nativeSymbols" => { libIndex: "libs", address: Integer, name: "strings", functionSize: nil },
    "sources" => { id: nil, filename: "strings", startLine: 1, startColumn: 1, sourceMapURL: nil,
                   content: [String, nil] },
    "sourceLocationTable" => { source: "sources", line: Integer, column: Integer }
  }.freeze
  SAMPLES = { stack: "stackTable", time: Numeric, weight: 0.001.. }.freeze
  MARKERS = { name: "strings", startTime: Numeric, endTime: [Numeric, nil], phase: [0, 1], category: "categories",
              data: Hash }.freeze
  ALLOCATIONS = {
    "jsAllocations" => { stack: "stackTable", time: Numeric, weight: 1.., className: String, typeName: String,
                         coarseType: String, inNursery: false },
    "nativeAllocations" => { stack: "stackTable", time: Numeric, weight: Integer, memoryAddress: 1.., threadId: 0 }
  }.freeze
  THREAD_KEYS = %w[name isMainThread pid tid processType processStartupTime processShutdownTime registerTime
                   unregisterTime pausedRanges].freeze

  def initialize(profile)
    @profile = profile
    @shared = profile["shared"]
    @lengths = SHARED.keys.to_h { [_1, @shared[_1]["length"]] }.merge(
      "strings" => @shared["stringArray"].size, "categories" => profile["meta"]["categories"].size,
      "libs" => profile["libs"].size
    )
  end

  def faults
    @faults = []
    SHARED.each { |name, columns| check_table(name, @shared[name], columns) }
    check("parents come first", @shared["stackTable"]["prefix"].each_with_index.all? { |up, id| up.nil? || up < id })
    check("one grey category", @profile["meta"]["categories"].one? { _1["color"] == "grey" })
    check_threads(@profile["threads"])
    @profile["counters"].each { check_counter(_1) }
    @faults
  end

  private

  def check(rule, holds) = holds || (@faults << rule)

  def allowed?(value, kinds)
    (kinds.is_a?(Array) ? kinds : [kinds]).any? do |kind|
      kind.is_a?(String) ? value.is_a?(Integer) && value.between?(0, @lengths.fetch(kind) - 1) : [value].all?(kind)
    end
  end

  def check_table(name, table, columns)
    check("#{name}: lengths", table.values.grep(Array).all? { _1.size == table["length"] })
    columns.each { |column, kinds| check("#{name}.#{column}", table[column.to_s]&.all? { allowed?(_1, kinds) }) }
    check("#{name}: time order", table["time"] == table["time"]&.sort)
  end

  def check_threads(threads)
    check("some threads, each with its own tid", threads.any? && threads.uniq { _1["tid"] }.size == threads.size)
    threads.each do |thread|
      check("thread keys", (THREAD_KEYS - thread.keys).empty? && thread["pid"].is_a?(String))
      check_table("samples", thread["samples"], SAMPLES)
      ALLOCATIONS.each { |name, columns| check_table(name, thread[name], columns) if thread[name] }
      check_markers(thread["markers"])
    end
  end

  def check_markers(markers)
    check_table("markers", markers, MARKERS)
    types = @profile["meta"]["markerSchema"].map { _1["name"] }
    check("marker types", markers["data"].all? { types.include?(_1["type"]) })
    check("marker stacks", markers["data"].filter_map { _1["cause"] }.all? { allowed?(_1["stack"], "stackTable") })
    spans = markers.values_at("phase", "startTime", "endTime").transpose
    check("marker phases", spans.all? { |phase, start, stop| phase.zero? ? stop.nil? : stop > start })
  end

  def check_counter(counter)
    check_table("counter", counter["samples"], { time: Numeric, count: Integer })
    check("counter's thread", @profile["threads"].dig(counter["mainThreadIndex"], "pid") == counter["pid"])
  end
end
