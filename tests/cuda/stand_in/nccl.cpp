/* NCCL's sends and receives on MPI, which the program's launcher has initialised. */
#include "stand_in.hpp"

#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <unistd.h>

#include <vector>

using namespace stand_in;

enum { SUCCESS = 0, SYSTEM_ERROR = 2, INVALID_ARGUMENT = 4, INVALID_USAGE = 5 };

struct UniqueId {
    char bytes[128];
};

struct Communicator {
    MPI_Comm ranks;
    int count;
};

struct Transfer {
    bool sends;
    void *data;
    size_t bytes;
    int peer;
    MPI_Comm ranks;
};

static bool is_in_group;
static std::vector<Transfer> group;
static cudaStream_t group_stream;

static int add(bool sends, void *data, size_t bytes, int type, int peer,
               const Communicator *communicator, cudaStream_t stream) {
    const Call call;
    if (!is_in_group) {
        misuse("a send or a receive outside a group would wait for its peer");
    }
    if (type != 0 || peer < 0 || peer >= communicator->count || bytes > INT32_MAX ||
        !is_device_range(data, bytes)) {
        return INVALID_ARGUMENT;
    }
    group.push_back({sends, data, bytes, peer, communicator->ranks});
    group_stream = stream;
    return SUCCESS;
}

extern "C" {

const char *ncclGetErrorString(int result) {
    return result == INVALID_USAGE ? "invalid usage" : "unhandled system error";
}

int ncclGetUniqueId(UniqueId *id) {
    *id = {};
    const pid_t process = getpid();
    memcpy(id->bytes, &process, sizeof process);
    return SUCCESS;
}

int ncclCommInitRank(Communicator **communicator, int count, UniqueId id, int rank) {
    struct Member {
        pid_t founder;
        int rank;
        int device;
    } own = {0, rank, 0};
    memcpy(&own.founder, id.bytes, sizeof own.founder);
    cudaGetDevice(&own.device);
    std::vector<Member> members((size_t)count);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, members.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD);
    for (int k = 0; k < count; k++) {
        if (members[k].founder != own.founder || own.founder == 0 || members[k].rank != k) {
            misuse("the ranks do not share one unique id, or are misnumbered");
        }
        for (int other = 0; other < k; other++) {
            if (members[other].device == members[k].device) {
                return INVALID_USAGE;
            }
        }
    }
    *communicator = new Communicator{MPI_COMM_NULL, count};
    MPI_Comm_dup(MPI_COMM_WORLD, &(*communicator)->ranks);
    return SUCCESS;
}

int ncclCommAbort(Communicator *communicator) {
    delete communicator;
    return SUCCESS;
}

int ncclCommGetAsyncError(Communicator *, int *result) {
    *result = setting("STAND_IN_LINK_FAILS", 0) ? SYSTEM_ERROR : SUCCESS;
    return SUCCESS;
}

int ncclGroupStart() {
    is_in_group = true;
    group.clear();
    return SUCCESS;
}

int ncclSend(const void *data, size_t count, int type, int peer, Communicator *communicator,
             cudaStream_t stream) {
    return add(true, const_cast<void *>(data), count, type, peer, communicator, stream);
}

int ncclRecv(void *data, size_t count, int type, int peer, Communicator *communicator,
             cudaStream_t stream) {
    return add(false, data, count, type, peer, communicator, stream);
}

int ncclGroupEnd() {
    const Call call;
    is_in_group = false;
    if (setting("STAND_IN_NCCL_FAILS", 0)) {
        return SYSTEM_ERROR;
    }
    counts.nccl_groups++;
    enqueue(group_stream, [transfers = group] {
        std::vector<MPI_Request> requests(transfers.size());
        for (size_t k = 0; k < transfers.size(); k++) {
            const Transfer &own = transfers[k];
            if (own.sends) {
                MPI_Isend(own.data, (int)own.bytes, MPI_BYTE, own.peer, 0, own.ranks, &requests[k]);
            } else {
                MPI_Irecv(own.data, (int)own.bytes, MPI_BYTE, own.peer, 0, own.ranks, &requests[k]);
            }
        }
        MPI_Waitall((int)requests.size(), requests.data(), MPI_STATUSES_IGNORE);
    });
    return SUCCESS;
}
}
