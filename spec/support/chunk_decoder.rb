# frozen_string_literal: true

require_relative "chunk_file"

# Turns bodies into the lines of spec/fixtures/formats/version-1*.txt, following docs/reference/file-format.md alone.
class ChunkDecoder
  include ChunkFile

  KEYS = %w[process strings frames nodes labels sources threads notices amendments stats markers counters frees
            samples].freeze
  Tables = Struct.new(:strings, :frames, :nodes, :labels)

  def initialize(bodies)
    @tables = Hash.new { |all, key| all[key] = Tables.new([""], [nil], [""], [""]) }
    @offsets = {}
    @processes = Hash.new { |all, key| all[key] = {} }
    @latest = {}
    @stats = Hash.new(0)
    @events = []
    @blocks = Hash.new { |all, key| all[key] = {} }
    bodies.each { read(_1) }
  end

  def text
    stats = @stats.map { |name, value| "stat #{name} #{value}" }
    events = @events.map { |line| line.gsub(/ '' '(\d+)'(?= |\z)/) { amended(Regexp.last_match(1)) } }
    (@latest.values.uniq + events + stats).sort.map { "#{_1}\n" }.join
  end

  private

  def read(body)
    recording, _sequence, reset = body["id"]
    wall, monotonic = body["clock"]
    @offset = @offsets[recording] ||= wall - monotonic
    @now = monotonic + @offset
    @own = @tables[[recording, reset]]
    KEYS.each { |key| send(key, body[key]) if body[key] }
  end

  def quoted(*ids) = ids.map { "'#{@own.strings[_1]}'" }.join(" ")

  def remember(line, rest = "") = @latest[line] = line + rest

  def process(map)
    @key = map["key"].to_s(16)
    known = @processes[@key].update(map)
    remember("process #{@key}", " #{known["pid"]}<#{known["parent_pid"]} every #{known["interval"]} " \
                                "#{known["start"] + @offset}..#{known["end"] + @offset} " \
                                "'#{known.values_at("command", "host", "ruby", "metric").join("' '")}'")
  end

  def numbered(table, list, *names)
    rows(table, *names).each.with_index(table["first"]) { |row, id| list[id] = yield(id, *row) }
  end

  def strings(table) = @own.strings[table["first"], table["count"]] = table["text"]

  def frames(table)
    numbered(table, @own.frames, "name", "file", "line", "category", "library") do |_id, name, file, line, *rest|
      kind, library = rest
      ["#{@own.strings[name]} #{@own.strings[file]}:#{line}", library.zero? ? kind : "#{kind} #{quoted(library)}"]
    end
  end

  def nodes(table)
    numbered(table, @own.nodes, "parent", "frame", "line") do |id, parent, frame, line|
      " <- #{@own.frames[frame][0]}:#{line} kind #{@own.frames[frame][1]}#{@own.nodes[id - 1 - parent]}"
    end
  end

  def labels(table)
    numbered(table, @own.labels, "parent", "key", "value") do |id, parent, key, value|
      " #{quoted(key, value)}#{@own.labels[id - 1 - parent]}"
    end
  end

  def sources(table)
    rows(table, "file").zip(table["sha256"]) { |(file), sum| remember("source #{quoted(file)} #{sum.unpack1("H*")}") }
  end

  def threads(table)
    time = @now
    rows(table, "serial", "tid", "name", "start", "life").each do |serial, tid, name, start, life|
      time += unzigzag(start)
      remember("thread #{@key}/#{serial}", " #{tid} #{time}..#{life.zero? ? 0 : time + life - 1} #{quoted(name)}")
    end
  end

  def notices(list) = list.each { remember("notice '#{_1}'") }

  def stats(list) = list.each { |name, amount| @stats["#{@key} #{quoted(name)}"] += amount }

  def amendments(table)
    rows(table, "block", "key", "value").each do |block, key, value|
      @blocks[@own.strings[block]][quoted(key)] = quoted(key, value)
    end
  end

  def amended(block) = @blocks[block].values.reverse.map { " #{_1}" }.join

  def markers(table)
    time = @now
    names = %w[thread start duration category name data labels node fiber]
    rows(table, *names).each do |thread, start, length, kind, *ids|
      fiber = ids.pop
      time += unzigzag(start)
      @events << "marker #{@key}/#{thread} #{time}+#{length} kind #{kind}#{on(fiber)} #{marker_context(*ids)}"
    end
  end

  def on(fiber) = (" fiber #{fiber}" if fiber.positive?)

  def marker_context(name, data, labels, node)
    "#{quoted(name)}#{@own.labels[data]}#{" in" if labels.positive?}#{@own.labels[labels]}#{@own.nodes[node]}"
  end

  def frees(table)
    allocation = 0
    time = @now
    rows(table, "allocation", "time").each do |step, delay|
      @events << "free #{@key} ##{allocation += unzigzag(step)} #{time += unzigzag(delay)}"
    end
  end

  def counters(table)
    time = @now
    values = Hash.new(0)
    rows(table, "series", "time", "value").each do |series, step, change|
      time += unzigzag(step)
      @events << "counter #{@key} #{time} #{values[series] += unzigzag(change)} #{quoted(*table["names"][series])}"
    end
  end

  def samples(table)
    table["weights"].each { |name, unit, *rest| remember("metric '#{name}' '#{unit}'#{" live" if rest[2]&.odd?}") }
    @allocation = 0
    ends = Hash.new(@now)
    rows(table, "thread", "state", "gap", "duration").each_with_index do |(thread, state, gap, duration), row|
      start = ends[thread] + unzigzag(gap)
      ends[thread] = start + duration
      @events << "sample #{@key}/#{table["threads"][thread]} #{start}+#{duration} state #{state}" \
                 "#{weights(table, row, state, duration)} #{context(table, row)}"
    end
  end

  def weights(table, row, state, duration)
    table["weights"].filter_map do |name, _unit, relative, bytes|
      stored = column(bytes, table["count"])[row]
      weight = relative[state] == 1 ? duration + unzigzag(stored) : stored
      " '#{name}'=#{weight}" if weight.positive?
    end.join
  end

  def context(table, row)
    class_name, labels, node, step, fiber = rows(table, "class", "labels", "node", "allocation", "fiber")[row]
    allocation = " ##{@allocation += unzigzag(step - 1)}" if step.positive?
    "#{quoted(class_name)}#{allocation}#{on(fiber)}#{@own.labels[labels]}#{@own.nodes[node]}"
  end
end
