# frozen_string_literal: true

require_relative "shop_profile"

# A profile of all that is awkward to show: recursion, stored blocks, deep stacks, long names and many requests.
class TangleProfile < ShopProfile
  BLOCK = "block in <main>"
  GSUB = ["String#gsub", 0].freeze
  WALK = [["Tree#walk", 2], ["Array#each", 0], ["Tree#visit", 3]].freeze
  DEEP = Array.new(60) { ["Layer#call#{_1}", 1] }.freeze
  REQUEST = 100_000
  MARK = 8

  def self.write_all
    File.binwrite("tangle.msgpack", new(4).tangle)
    File.binwrite("tasks_before.msgpack", new(5).tasks(100))
    File.binwrite("tasks_after.msgpack", new(6).tasks(400))
  end

  # Three tasks, which are blocks of one name, after the script's own work.
  def tasks(third)
    main = thread("", 0, LENGTH)
    stacks = [[["<main>", 1]]] * 100
    { 2 => 200, 8 => 100, 14 => third }.each { |line, count| stacks += [[["Pool#run", 1], [BLOCK, line + 1]]] * count }
    stacks.each_with_index { |stack, step| add(main, step * STEP, stack) }
    chunk(body)
  end

  # Four threads, which serve 100 requests of 100 ms between them.
  def tangle
    threads = Array.new(4) { thread("a pool with a name too long for its column, worker 00#{_1}", 0, LENGTH) }
    100.times do |request|
      route = "/api/v2/organisations/:organisation/projects/:project/part#{request % 18}"
      stacks_of(request).each_with_index do |stack, step|
        add(threads[request % 4], (request * REQUEST) + (step * STEP), stack, label: ["route", route])
      end
    end
    add(threads[0], LENGTH - STEP, [*DEEP, ["Deep#needle", 10]], length: 100)
    chunk(body)
  end

  private

  def stacks_of(request)
    [
      *[[["Text#clean", 3], GSUB, ["Text#clean", 10]]] * 3, # the block of this gsub is slow, and the next one itself
      [["Text#clean", 15], GSUB], [["Text#clean", 15], GSUB, ["onig_search", 0]],
      [["Text#clean", 4], ["Pool#run", 1], ["Pool#work", 2]],
      [["Tree#root", 4], *WALK, *WALK, ["Tree#walk", 5], ["Tree#leaf", 9]], [["Tree#root", 5], *WALK],
      [*DEEP, ["Deep#needle", 10]], [["Many#call#{request % 20}", 1], ["Tree#leaf", 9]]
    ]
  end

  def add(thread, start, stack, **)
    super(thread, start, stack.map { |name, line| [[name, name == BLOCK ? line - 1 : 1], line] }, **)
  end

  def frame((name, line))
    file, category = case name
                     when /\A(String|Array)#/ then ["", 4]
                     when /\Aonig/ then ["", 7]
                     when /\APool/ then ["/gems/pool-1.0/pool.rb", 2]
                     else [:shop, 1]
                     end
    owner = name == BLOCK ? frame(["<main>", 1]) : nil
    row = [string(name), string(file), file == "" ? 0 : line, category, 0]
    id(:frames, row).tap { (@owners ||= {})[_1] = owner ? _1 - owner : 0 }
  end

  def body
    super.tap { _1[:frames][:method] = pack_column(*@owners.sort.map(&:last)) }
  end

  # The later a request, the longer; the first of each ten has a query.
  def markers
    rows = Array.new(100) { [(_1 % 4) + 1, _1 * REQUEST, REQUEST - 100 + _1, string("request")] }
    rows += Array.new(10) { [(_1 * 10 % 4) + 1, (_1 * 10 * REQUEST) + STEP, STEP, string("query")] }
    steps = [[0, 0], *rows].each_cons(2).map { |before, row| [row[0], zigzag(row[1] - before[1]), *row[2..], MARK] }
    table(steps, :thread, :start, :duration, :name, :category)
  end
end
