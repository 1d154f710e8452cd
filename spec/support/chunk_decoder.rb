# frozen_string_literal: true

require_relative "chunk_file"

# Turns bodies into the lines of spec/fixtures/formats/version-1.txt, following docs/file-format.md alone.
class ChunkDecoder
  include ChunkFile

  Tables = Struct.new(:strings, :frames, :nodes, :labels)

  def initialize(bodies)
    @tables = Hash.new { |all, key| all[key] = Tables.new([""], [nil], [""], [""]) }
    @offsets = {}
    @processes = Hash.new { |all, key| all[key] = {} }
    @latest = {}
    @stats = Hash.new(0)
    @events = []
    bodies.each { read(_1) }
  end

  def text
    stats = @stats.map { |name, value| "stat #{name} #{value}" }
    (@latest.values.uniq + @events + stats).sort.map { "#{_1}\n" }.join
  end

  private

  def read(body)
    recording, _sequence, reset = body["id"]
    wall, monotonic = body["clock"]
    @offset = @offsets[recording] ||= wall - monotonic
    @now = monotonic + @offset
    @own = @tables[[recording, reset]]
    %w[process strings frames nodes labels sources threads notices stats markers counters samples].each do |key|
      send(key, body[key]) if body[key]
    end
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
    numbered(table, @own.frames, "name", "file", "line", "category") do |_id, name, file, line, category|
      ["#{@own.strings[name]} #{@own.strings[file]}:#{line}", category]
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

  def markers(table)
    time = @now
    rows(table, "thread", "start", "duration", "category", "name", "data").each do |thread, start, length, kind, *ids|
      time += unzigzag(start)
      @events << "marker #{@key}/#{thread} #{time}+#{length} kind #{kind} #{quoted(ids[0])}#{@own.labels[ids[1]]}"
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
    table["weights"].each { |name, unit| remember("metric '#{name}' '#{unit}'") }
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
    class_name, labels, node = rows(table, "class", "labels", "node")[row]
    "#{quoted(class_name)}#{@own.labels[labels]}#{@own.nodes[node]}"
  end
end
