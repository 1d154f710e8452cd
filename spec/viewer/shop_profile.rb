# frozen_string_literal: true

require "digest"
require "msgpack"
require "zlib"
require_relative "../support/chunk_file"

# A profile of an imagined server, whose every figure is known. It runs for ten seconds, in steps of 10 ms.
class ShopProfile
  include ChunkFile

  HOSTILE = %(</script><img src=x onerror="document.title='broken'">)
  SOURCE = <<~RUBY.freeze
    class Shop
      def serve
        price
        render
        sleep 0.1
      end

      def price
        items.each do |item|
          item.cost * item.tax # #{HOSTILE}
        end
      end

      def render
        page.gsub(/a/, "b")
      end
    end
  RUBY
  FRAMES = { # name, file, first line, category, library
    serve: ["Shop#serve", :shop, 2, 1], price: ["Shop#price", :shop, 8, 1], render: ["Shop#render", :shop, 14, 1],
    each: ["Array#each", "", 0, 4], gsub: ["String#gsub", "", 0, 4], sleep: ["Kernel#sleep", "", 0, 4],
    gc: ["[gc mark]", "", 0, 5], gvl: ["[gvl wait]", "", 0, 6], onig: ["onig_search", "", 0, 7, "/lib/libonig.so"],
    pool: ["Pool#run", "/gems/pool-1.0/pool.rb", 1, 2],
    hostile: [HOSTILE, "/gems/odd-1.0/#{HOSTILE}", 1, 2], old: ["Shop#old", :shop, 1, 1], new: ["Shop#new", :shop, 1, 1]
  }.freeze
  PRICE = [[:serve, 3], [:price, 9], [:each, 0], [:price, 10]].freeze
  GSUB = [[:serve, 4], [:render, 15], [:gsub, 0]].freeze
  SLEEP = [[:serve, 5], [:sleep, 0]].freeze
  STEP = 10_000
  LENGTH = 10_000_000
  BLOCKED = 2
  WAITING_FOR_GVL = 3

  # Writes shop.rb, before.msgpack and after.msgpack into the current directory.
  def self.write_all
    File.write("shop.rb", SOURCE)
    File.binwrite("before.msgpack", new(1).parent + new(2).worker(prices: 2, extra: :old))
    File.binwrite("after.msgpack", new(1).parent + new(2).worker(prices: 5, extra: :new))
    File.binwrite("pool.msgpack", new(3).pool)
  end

  def initialize(key)
    @key = key
    @tables = Hash.new { |all, name| all[name] = {} }
    @threads = []
    @samples = []
  end

  # A main thread that sleeps, and five threads of 10 ms.
  def parent
    add(thread("", 0, LENGTH), 0, SLEEP, state: BLOCKED, length: LENGTH)
    5.times { |second| add(thread("", second * 1_000_000, STEP), second * 1_000_000, []) }
    chunk(body)
  end

  # A main thread, a library's reaper, and a worker that waits for nine seconds and is then stuck in a request.
  def pool
    add(thread("", 0, LENGTH), 0, SLEEP, state: BLOCKED, length: LENGTH)
    add(thread("reaper", 0, LENGTH), 0, [[:pool, 2], [:sleep, 0]], state: BLOCKED, length: LENGTH)
    worker = thread("worker", 0, LENGTH)
    add(worker, 0, [[:pool, 5], [:sleep, 0]], state: BLOCKED, length: 9_000_000)
    add(worker, 9_000_000, [[:pool, 6], *SLEEP], state: BLOCKED, length: 1_000_000, label: %w[route /cart])
    chunk(body)
  end

  # One round of work in each 200 ms, with a label that changes at half time.
  def worker(prices:, extra:)
    main = thread(HOSTILE, 0, LENGTH)
    50.times do |round|
      label = ["route", round < 25 ? "/cart" : HOSTILE]
      steps = [*[[PRICE]] * prices, [GSUB], [GSUB + [[:onig, 0]]], [GSUB + [[:gc, 0]]], [[[:hostile, 1]]],
               [[[extra, 0]]], [SLEEP, BLOCKED], [SLEEP + [[:gvl, 0]], WAITING_FOR_GVL]]
      steps.each_with_index { |(stack, state), step| add(main, ((round * 20) + step) * STEP, stack, state:, label:) }
    end
    chunk(body)
  end

  private

  def id(table, row) = @tables[table][row] ||= @tables[table].size + 1

  def string(text)
    text = File.expand_path("shop.rb") if text == :shop
    text.to_s.empty? ? 0 : id(:strings, text)
  end

  def frame(key)
    name, file, line, category, library = FRAMES.fetch(key)
    id(:frames, [string(name), string(file), line, category, string(library)])
  end

  def thread(name, start, life)
    serial = @threads.size + 1
    @threads << [serial, (@key * 100) + serial, string(name), start, life + 1]
    serial - 1
  end

  def add(thread, start, stack, state: nil, label: nil, length: STEP)
    node = stack.reduce(0) { |parent, (key, line)| id(:nodes, [parent, frame(key), line]) }
    labels = label ? id(:labels, [0, *label.map { string(_1) }]) : 0
    @samples << [thread, state || 0, start, length, node, labels]
  end

  def table(rows, *names, **more)
    { count: rows.size, **names.zip(rows.transpose).to_h { |name, values| [name, pack_column(*values)] }, **more }
  end

  def tree(name, *columns)
    rows = @tables[name].map { |(parent, *rest), id| [id - 1 - parent, *rest] }
    table(rows, :parent, *columns, first: 1)
  end

  def body
    events = { threads:, samples:, markers:, counters:,
               sources: table([[string(:shop)]], :file, sha256: [Digest::SHA256.digest(SOURCE)]) }
    { id: [@key, 0, 0], clock: [1_700_000_000_000_000, 0], process:, notices: [HOSTILE], **events,
      strings: { first: 1, count: @tables[:strings].size, text: @tables[:strings].keys },
      frames: table(@tables[:frames].keys, :name, :file, :line, :category, :library, first: 1),
      nodes: tree(:nodes, :frame, :line), labels: tree(:labels, :key, :value) }
  end

  def process
    { key: @key, pid: (@key * 100) + 1, parent_pid: 0, start: 0, end: LENGTH, command: "ruby #{HOSTILE}", host: "",
      ruby: "", metric: "wall", interval: STEP }
  end

  def threads
    starts = [0, *@threads.map { _1[3] }].each_cons(2).map { |before, start| zigzag(start - before) }
    rows = @threads.zip(starts).map { |row, start| [*row.first(3), start, row.last] }
    table(rows, :serial, :tid, :name, :start, :life)
  end

  def samples
    ends = Hash.new(0)
    rows = @samples.map do |thread, state, start, length, *rest|
      [thread, state, zigzag(start - ends[thread]), length, *rest].tap { ends[thread] = start + length }
    end
    table(rows, :thread, :state, :gap, :duration, :node, :labels, threads: @threads.map(&:first), weights:)
  end

  def weights
    cpu = @samples.map { |_thread, state, _start, length| state < BLOCKED ? length : 0 }
    { "cpu" => cpu, "wall" => @samples.map { _1[3] } }.map { |name, all| [name, "microseconds", 0, pack_column(*all)] }
  end

  def markers
    table([[1, zigzag(LENGTH / 2), STEP, string("major GC"), 5]], :thread, :start, :duration, :name, :category)
  end

  def counters
    table([[0, 0, zigzag(2**20)], [0, zigzag(LENGTH * 3 / 4), zigzag(2**20)]], :series, :time, :value,
          names: [[string("rss"), string("bytes")]])
  end
end
