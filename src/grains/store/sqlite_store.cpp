#include <memory>
#include <mutex>
#include <optional>

#include "grains/store/attached_types.hpp"
#include "grains/store/sqlite_belongings.hpp"
#include "grains/store/sqlite_file.hpp"
#include "grains/store/sqlite_states.hpp"
#include "grains/store/sqlite_types.hpp"
#include "grains/store/store.hpp"

namespace kw::detail {
namespace sqlite {
namespace {

using Work = std::function<void(Connection&)>;

/// The calls of a store, each as one transaction of a subclass's database.
class TableStore : public Store {
 public:
  std::uint64_t last_number_of(const std::string& producer) final {
    std::uint64_t number = 0;
    read([&](Connection& connection) {
      Statement select(connection, "SELECT number FROM producers WHERE name = ?");
      if (select.with(blob_of(producer)).next_row()) number = static_cast<std::uint64_t>(select.integer(0));
    });
    return number;
  }

  TypeContents attach(const Schema& schema, std::span<const Migration> migrations) final {
    TypeContents contents;
    write([&](Connection& connection) { contents = type_tables_of(connection)->attach(schema, migrations); });
    types_.add(contents.type, schema);
    return contents;
  }

  void load(TypeNumber type, std::span<const Word> keys,
            const std::function<void(std::size_t, Blob)>& found) final {
    read([&](Connection& connection) {
      StateTable{connection, type, *types_.schema_of(type)}.load(keys, found);
    });
  }

  std::vector<StoredAttachment> load_attachments(TypeNumber type, std::span<const Word> key) final {
    std::vector<StoredAttachment> attachments;
    read([&](Connection& connection) {
      attachments = Belongings{connection, type, *types_.schema_of(type)}.attachments_of(key);
    });
    return attachments;
  }

  void scan(TypeNumber type, const Visitor& visit) final {
    read([&](Connection& connection) { StateTable{connection, type, *types_.schema_of(type)}.scan(visit); });
  }

  void commit(const Checkpoint& checkpoint) final {
    write([&](Connection& connection) {
      Statement(connection, "UPDATE silo SET clock = ?")
          .with(static_cast<std::int64_t>(checkpoint.clock.bits))
          .run();
      Statement set_number(connection, "INSERT OR REPLACE INTO producers VALUES (?, ?)");
      for (const auto& [name, number] : checkpoint.producers)
        set_number.with(blob_of(name), static_cast<std::int64_t>(number)).run();
      const std::unique_ptr tables = type_tables_of(connection);
      for (const TypeChanges& changes : checkpoint.types) tables->write(*types_.schema_for(changes), changes);
    });
  }

 private:
  /// The work may start another read.
  virtual void read(const Work& work) = 0;
  virtual void write(const Work& work) = 0;

  AttachedTypes types_;
};

/// Reads have a connection of their own, so they go on during a commit.
class FileStore final : public TableStore {
 public:
  explicit FileStore(const StoreOptions& options) : file_(options) {
    clock_.bits =
        static_cast<std::uint64_t>(Statement(file_.writer(), "SELECT clock FROM silo").only_row().integer(0));
  }

  Stamp clock() override { return clock_; }

 private:
  void read(const Work& work) override {
    const std::scoped_lock guard(reading_);
    if (file_.is_log_overdue()) {
      const std::scoped_lock writer_guard(writing_);
      file_.catch_up();
    }
    Transaction transaction(file_.reader(), Transaction::Mode::read);
    file_.check_epoch(file_.reader());
    work(file_.reader());
    transaction.commit();
  }

  void write(const Work& work) override {
    const std::scoped_lock guard(writing_);
    Connection& connection = file_.writer();
    // A new owner may hold the lock for long, so look before waiting for it too.
    file_.check_epoch(connection);
    try {
      Transaction transaction(connection, Transaction::Mode::write);
      file_.check_epoch(connection);
      work(connection);
      file_.check_place();
      transaction.commit();
    } catch (...) {
      file_.after_failure();
      throw;
    }
    file_.after_commit();
  }

  OwnedFile file_;
  Stamp clock_;
  /// Whoever needs both takes them in this order.
  std::recursive_mutex reading_;
  std::mutex writing_;
};

/// An unnamed file can have only one connection, so reads and commits take turns.
class TemporaryStore final : public TableStore {
 public:
  TemporaryStore() { set_up_temporary_database(connection_); }

  Stamp clock() override { return {}; }

 private:
  void read(const Work& work) override { run(Transaction::Mode::read, work); }
  void write(const Work& work) override { run(Transaction::Mode::write, work); }

  void run(Transaction::Mode mode, const Work& work) {
    const std::scoped_lock guard(mutex_);
    Transaction transaction(connection_, mode);
    work(connection_);
    transaction.commit();
  }

  Connection connection_{{}, "the temporary file for evicted grains (in TMPDIR, or else /var/tmp)"};
  std::recursive_mutex mutex_;
};

}  // namespace
}  // namespace sqlite

std::unique_ptr<Store> open_sqlite_store(const StoreOptions& options) {
  return std::make_unique<sqlite::FileStore>(options);
}

std::unique_ptr<Store> open_temporary_store() { return std::make_unique<sqlite::TemporaryStore>(); }

}  // namespace kw::detail
